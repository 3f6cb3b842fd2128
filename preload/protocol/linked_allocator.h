#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "protocol/shared_memory.h"

// An allocator that is linked into the executable is called directly, so its functions must begin with a jump to their
// hooks. The recorder reads the executable's symbols, decodes the functions, and plans the patches. Addresses are those
// in the executable's file.
namespace heapscope::protocol {

// Code that does what a function's first instructions did, and then goes on with the rest of the function. It is
// written as if it lay where they do. To run elsewhere, each of its 32-bit distances must be corrected. Where
// instructions have one size, there is only the displaced one, which the library can move by itself.
struct MovedCode {
  void append(const void* bytes, size_t count) {
    std::memcpy(code + size, bytes, count);
    size += count;
  }
  // Appends the relative offset that ends an instruction. `target` counts from the first displaced byte.
  void append_distance(int64_t target) {
    const auto distance = static_cast<int32_t>(target - size - sizeof(int32_t));
    distance_offsets[distance_count++] = size;
    append(&distance, sizeof distance);
  }

  // Copies the code to `place`, and corrects its offsets for a function whose displaced bytes lie at `entry`.
  void copy_to(uint8_t* place, const uint8_t* entry) const {
    std::memcpy(place, code, size);
    for (size_t index = 0; index < distance_count; ++index) {
      int32_t distance = 0;
      std::memcpy(&distance, code + distance_offsets[index], sizeof distance);
      distance += static_cast<int32_t>(entry - place);
      std::memcpy(place + distance_offsets[index], &distance, sizeof distance);
    }
  }

  uint8_t displaced[20];  // as they are before the patch
  uint8_t code[44];
  uint8_t distance_offsets[5];
  uint8_t displaced_size, size, distance_count;
};

struct LinkedEntryPoint {
  uint64_t address;       // of the displaced bytes
  uint64_t usable_size;   // the allocator's function that tells a block's size; 0 if the linker has dropped it
  uint64_t visit_blocks;  // for a function that frees a whole heap, the one that lists its blocks
  char shape[4];          // see AllocatorVerb; empty for a function that only maps memory for the allocator
  bool takes_heap;
  bool clears;  // whether a new block is to be cleared
  bool runs_new_handler;
  MovedCode moved;
};

inline constexpr size_t kMaxLinkedEntryPoints = 256;

struct LinkedAllocator {
  uint32_t entry_point_count;
  bool replaces_malloc;          // or else it is called by other names alone, beside the C library's
  OwnRegions::Range free_lists;  // a variable with stale pointers to blocks
  char obstacle[256];            // why there are no entry points, although it has an allocator
  LinkedEntryPoint entry_points[kMaxLinkedEntryPoints];
};

// The plan borrows the handover's buffer, which nothing else uses before the first snapshot. It is ready once the
// recorder has handled the executable's ModuleLoad.
inline LinkedAllocator& linked_allocator_in(ProcessHeader& header) {
  static_assert(sizeof(LinkedAllocator) <= kHandoverBytes);
  return *reinterpret_cast<LinkedAllocator*>(header.handover.data);
}

}  // namespace heapscope::protocol
