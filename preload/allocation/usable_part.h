#pragma once

#include <algorithm>
#include <cstddef>

#include "allocation/table.h"
#include "platform/glibc/chunk.h"

namespace heapscope::preload {

// A block may come from an allocator in the executable, beside the one that serves the exported hooks. `linked` then
// tells its size, or 0 if that cannot be known.
using UsableSize = size_t (*)(void* block);

struct Usable {
  size_t size;
  bool is_clean;  // a fresh mapping of its own, or filled by glibc
};

[[gnu::always_inline]] inline Usable usable_part(void* block, size_t requested, UsableSize linked) {
  if (linked != nullptr) [[unlikely]] {
    const size_t size = linked(block);
    return {size != 0 ? size : requested, false};
  }
  if (next.is_glibc) [[likely]] {
    if (is_mapped_chunk(block)) [[unlikely]]
      return {next.usable_size(block), true};
    return {usable_size_of_heap_chunk(block), next.fills_blocks};
  }
  return {next.usable_size != nullptr ? std::max(next.usable_size(block), requested) : requested, false};
}

}  // namespace heapscope::preload
