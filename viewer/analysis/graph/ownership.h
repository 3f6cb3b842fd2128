#pragma once

#include "analysis/graph/dominators.h"
#include "analysis/graph/root_paths.h"

namespace heapscope::analysis {

// What keeps each node of a graph alive, and what each keeps alive.
struct Ownership {
  Verdicts verdicts;
  Dominators dominators;
  RootPaths paths;
};

Ownership find_ownership(const MemoryGraph& graph, Verdicts verdicts);

}  // namespace heapscope::analysis
