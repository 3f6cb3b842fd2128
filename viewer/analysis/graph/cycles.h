#pragma once

#include <vector>

#include "analysis/graph/verdicts.h"

namespace heapscope::analysis {

// Finds the retain cycles among the blocks whose verdict is still kLost, and gives their members kInCycle.
// Returns one block of each loop that is no leak, because a cycle collector will break it.
std::vector<NodeId> find_cycles(const MemoryGraph& graph, const CountHistory& history, Verdicts& verdicts);

}  // namespace heapscope::analysis
