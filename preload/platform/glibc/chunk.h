#pragma once

#include <cstddef>

// The word before a block of glibc's malloc holds its chunk's size and three flags.
namespace heapscope::preload {

// A chunk with a mapping of its own. How much of it is usable differs between versions, so glibc has to be asked.
inline bool is_mapped_chunk(const void* block) { return (static_cast<const size_t*>(block)[-1] & 2) != 0; }

inline size_t usable_size_of_heap_chunk(const void* block) {
  return (static_cast<const size_t*>(block)[-1] & ~size_t{7}) - sizeof(size_t);
}

}  // namespace heapscope::preload
