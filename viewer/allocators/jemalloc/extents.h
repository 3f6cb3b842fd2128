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

constexpr uint64_t kDescriptorAlignment = 64;  // of the record that jemalloc has for each extent

// The picture is for pages of 4 kB and addresses of 48 bits. Both are fixed when jemalloc is built, and may be larger
// than the kernel's. For 57 bits, as in Debian 13, there is a third level, and an entry has its class in a second word.
struct Tree {
  int levels() const { return is_wide ? 3 : 2; }
  // Each level takes an equal share of the bits that number a page.
  uint64_t fan_out() const { return uint64_t{1} << ((is_wide ? 57 : 48) - std::countr_zero(page_size)) / levels(); }
  uint64_t entry_size() const { return is_wide ? 2 * kWordSize : kWordSize; }
  // A leaf has the height 0.
  Range node_at(uint64_t node, int height) const {
    return {node, node + fan_out() * (height == 0 ? entry_size() : kWordSize)};
  }

  uint64_t root, page_size;
  bool is_wide;
};

// Nothing if this module has none.
std::optional<Tree> find_tree(WalkedProcess& process, const process::LoadedModule& module);

// Adds the extents, and their blocks in their order. Blocks in thread caches look used. Returns false if the extents
// fit no known layout.
bool walk_extents(WalkedProcess& process, const Tree& tree, FoundHeap& heap);

}  // namespace heapscope::allocators::jemalloc
