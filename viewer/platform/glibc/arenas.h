#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "platform/common/memory.h"

namespace heapscope::platform::glibc {

struct Arena {
  uint64_t address = 0;  // which is also that of its lock
  Range fast_bins;       // the heads of their lists; empty since 2.43
  bool is_contiguous = false;
};

// Chunks that follow each other.
struct Run {
  Range chunks;
  uint64_t top = 0;  // their arena's last chunk, which may lie in another run
};

struct Arenas {
  Range main_arena;          // its `malloc_state`, which points at the headers of free chunks; those lie in live blocks
  uint64_t main_top = 0;     // the main arena's last chunk
  uint64_t main_bytes = 0;   // what the main arena has taken from the system
  std::vector<Range> heaps;  // of the other arenas
  bool has_all_heaps = true;  // and their sizes add up to what their arenas have taken
  std::vector<Run> runs;      // in those heaps
  std::vector<Arena> all;     // the main one first
};

// Nothing if the main arena is not in this data of libc, as when malloc has never run.
std::optional<Arenas> read_arenas(const Memory& memory, Range libc_data);

// Where brk fails, and with glibc.malloc.hugetlb=2, the main arena maps its memory and keeps no list of the pieces.
// This looks for `bytes` of them among the candidates, by following their chunks. It may find less.
std::vector<Range> find_mapped_main_arena(const Memory& memory, const Arenas& arenas, uint64_t bytes,
                                          std::span<const Range> candidates);

}  // namespace heapscope::platform::glibc
