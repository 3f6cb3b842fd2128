#pragma once

#include <optional>

#include "allocators/common/found_heap.h"
#include "allocators/common/walked_process.h"

namespace heapscope::allocators::jemalloc {

// Nothing unless the module is a jemalloc 5 that has run, or has one linked in.
std::optional<FoundHeap> walk(WalkedProcess& process, const process::LoadedModule& module);

}  // namespace heapscope::allocators::jemalloc
