#pragma once

#include <optional>

#include "allocators/common/found_heap.h"
#include "allocators/common/walked_process.h"

namespace heapscope::allocators::glibc {

// `module` is the C library, or a program that has it linked in. Nothing if it has no arena.
std::optional<FoundHeap> walk(WalkedProcess& process, const process::LoadedModule& module);

}  // namespace heapscope::allocators::glibc
