#pragma once

#include <cstdint>

#include "allocators/common/found_heap.h"
#include "allocators/common/walked_process.h"

// glibc's arenas are runs of chunks. A chunk's last usable word is the first word of the next chunk's header:
//
//   chunk                     block                                  next chunk
//   | size of the previous | size, flags | the program's bytes ...   | ... or this chunk's size | size, flags |
//     chunk, if that's free                if free: two links          if it is free              1: it is in use
namespace heapscope::allocators::glibc {

inline constexpr uint64_t kHeaderSize = 16, kAlignment = 16, kSmallestChunk = 32;
inline constexpr uint64_t kPreviousInUse = 1, kIsMapped = 2, kFlags = 7;

struct ChunkHeader {
  uint64_t previous_size, size_and_flags;

  uint64_t size() const { return size_and_flags & ~kFlags; }
  bool is_previous_in_use() const { return (size_and_flags & kPreviousInUse) != 0; }
};

inline uint64_t chunk_size_of(const FoundBlock& block) { return block.size + kWordSize; }

// Adds the chunks that look used, which those in fast bins and thread caches also do. `top` is the arena's last chunk,
// and need not lie in this run.
void walk_chunks(WalkedProcess& process, Range run, uint64_t top, FoundHeap& heap);

// Adds the chunks that have a mapping of their own, in their order, and returns the size of those mappings.
uint64_t find_mapped_chunks(WalkedProcess& process, const std::vector<Range>& candidates, FoundHeap& heap);

}  // namespace heapscope::allocators::glibc
