#pragma once

#include <optional>

#include "allocators/common/found_heap.h"
#include "allocators/common/walked_process.h"

namespace heapscope::allocators::glibc {

// For a core that was cut before the C library's data, which has the arenas. The main heap lies at a low address, and
// so comes early in the file. Chunks in fast bins pass for blocks. Nothing if no mapping starts like that heap.
std::optional<FoundHeap> walk_remains(WalkedProcess& process);

}  // namespace heapscope::allocators::glibc
