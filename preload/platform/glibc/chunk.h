#pragma once

#include <cstddef>
#include <cstdint>

// The word before a block of glibc's malloc holds its chunk's size and three flags.
namespace heapscope::preload {

inline size_t chunk_header_of(const void* block) {
  return *reinterpret_cast<const size_t*>(reinterpret_cast<uintptr_t>(block) - sizeof(size_t));
}

// A chunk with a mapping of its own. How much of it is usable differs between versions, so glibc has to be asked.
inline bool is_mapped_chunk(const void* block) { return (chunk_header_of(block) & 2) != 0; }

inline size_t usable_size_of_heap_chunk(const void* block) {
  return (chunk_header_of(block) & ~size_t{7}) - sizeof(size_t);
}

}  // namespace heapscope::preload
