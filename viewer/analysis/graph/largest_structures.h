#pragma once

#include <cstddef>
#include <vector>

#include "analysis/graph/ownership.h"

namespace heapscope::analysis {

// The reachable blocks where much of the heap gathers, largest first: each is the last on a path that still retains
// most of what that path's root, or shared block, does. None retains another.
std::vector<NodeId> largest_structures(const MemoryGraph& graph, const Ownership& ownership, size_t limit);

}  // namespace heapscope::analysis
