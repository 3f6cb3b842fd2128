#pragma once

#include <functional>

#include "analysis/graph/dominators.h"
#include "analysis/graph/root_paths.h"

namespace heapscope::analysis {

// What keeps each node of a graph alive, and what each keeps alive.
struct Ownership {
  Verdicts verdicts;
  Dominators dominators;
  RootPaths paths;
};

// `judge` runs while the paths are being found.
Ownership find_ownership(const MemoryGraph& graph, const std::function<Verdicts()>& judge);

}  // namespace heapscope::analysis
