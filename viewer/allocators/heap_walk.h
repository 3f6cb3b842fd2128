#pragma once

#include <string>
#include <vector>

#include "snapshot/stopped_process.h"

namespace heapscope::allocators {

struct HeapWalk {
  std::string allocator;  // "glibc", "jemalloc", ...; empty if it has no name
  std::string obstacle;   // why the heap cannot be walked; empty if it was
  std::vector<std::string> notes;
  bool is_glibc = false;  // whether most blocks have its headers
};

// Adds the live blocks that the process does not have yet, each as trace::kWalked, by reading the allocators' own
// tables. It needs no symbols, and trusts nothing that it reads. With an obstacle, it leaves the process as it was.
HeapWalk walk_heap(snapshot::StoppedProcess& process);

}  // namespace heapscope::allocators
