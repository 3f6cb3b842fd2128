#pragma once

#include <cstdint>
#include <optional>

#include "allocators/common/found_heap.h"
#include "allocators/common/walked_process.h"

// jemalloc 5 divides its memory into extents: a slab of equal small blocks, one large block, or free pages. A radix
// tree leads from an extent's first page to its descriptor:
//
//   root, in the module's data     leaf                               descriptor
//   [address >> 30] ------------>  [page in that GiB]: class, ... --> bits, address, size, ..., bitmap of free slots
namespace heapscope::allocators::jemalloc {

// The address of the tree's root, if this module has one.
std::optional<uint64_t> find_tree(WalkedProcess& process, const process::LoadedModule& module);

// Adds the extents, and their blocks in their order. Those in thread caches look used. Returns false if the extents fit
// no known layout.
bool walk_extents(WalkedProcess& process, uint64_t tree, FoundHeap& heap);

}  // namespace heapscope::allocators::jemalloc
