#pragma once

#include <cstdint>

namespace heapscope::process {

// How many more bytes the process can take before the machine runs out, or one of its control groups meets its limit.
uint64_t free_memory_of(int pid);

}  // namespace heapscope::process
