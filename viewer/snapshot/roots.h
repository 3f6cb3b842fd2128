#pragma once

#include <string>
#include <vector>

#include "snapshot/heap.h"

namespace heapscope::snapshot {

// Memory whose words keep blocks alive. Blocks may lie inside it, and are no part of it.
struct RootRange {
  Range range;
  trace::RootKind kind = trace::RootKind::kGlobal;
  std::string name;             // empty for a module's data, whose symbols name its words
  trace::ModuleId only_of = 0;  // if set, it keeps only the blocks that this module allocated
};

// No two of them overlap.
std::vector<RootRange> find_root_ranges(Heap& heap);

// Adds the roots that are no memory: registers, epoll sets, and the loader, which keeps its blocks in ways that no scan
// can follow.
void add_other_roots(Heap& heap);

// The module of the code that called the allocator for this block.
trace::ModuleId allocating_module(const trace::Catalog& catalog, const trace::Block& block);

}  // namespace heapscope::snapshot
