#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "platform/glibc/memory.h"

namespace heapscope::platform::glibc {

struct Arenas {
  Range main_arena;          // its `malloc_state`, which points at the headers of free chunks; those lie in live blocks
  uint64_t main_top = 0;     // the main arena's last chunk
  uint64_t main_bytes = 0;   // what the main arena has taken from the system
  std::vector<Range> heaps;  // of the other arenas
  bool has_all_heaps = true;
};

// Nothing if the main arena is not in this data of libc, as when malloc has never run.
std::optional<Arenas> read_arenas(const Memory& memory, Range libc_data);

// Where brk fails, and with glibc.malloc.hugetlb=2, the main arena maps its memory and keeps no list of the pieces.
// This looks for `bytes` of them among the candidates, by following their chunks. It may find less.
std::vector<Range> find_mapped_main_arena(const Memory& memory, const Arenas& arenas, uint64_t bytes,
                                          std::span<const Range> candidates);

}  // namespace heapscope::platform::glibc
