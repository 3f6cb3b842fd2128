#pragma once

#include <bit>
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

// The picture is for pages of 4 kB. jemalloc's page is fixed when it is built, and may be larger than the kernel's.
struct Tree {
  // The root and a leaf each take half of the bits that number a page.
  uint64_t level_bytes() const { return kWordSize << (48 - std::countr_zero(page_size)) / 2; }
  uint64_t zone_size() const { return level_bytes() / kWordSize * page_size; }  // what one leaf describes

  uint64_t root, page_size;
};

// Nothing if this module has none.
std::optional<Tree> find_tree(WalkedProcess& process, const process::LoadedModule& module);

// Adds the extents, and their blocks in their order. Those in thread caches look used. Returns false if the extents fit
// no known layout.
bool walk_extents(WalkedProcess& process, const Tree& tree, FoundHeap& heap);

}  // namespace heapscope::allocators::jemalloc
