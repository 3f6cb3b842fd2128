#pragma once

#include <functional>

#include "analysis/graph/dominators.h"
#include "analysis/graph/root_paths.h"
#include "trace/reader.h"

namespace heapscope::analysis {

// What keeps each node of a graph alive, and what each keeps alive.
struct Ownership {
  Verdicts verdicts;
  Dominators dominators;
  RootPaths paths;
};

// `judge` runs while the paths are being found.
Ownership find_ownership(const MemoryGraph& graph, const std::function<Verdicts()>& judge);

// For the graph of this snapshot of a trace.
Ownership find_ownership(const trace::Reader& reader, const MemoryGraph& graph, size_t snapshot);

}  // namespace heapscope::analysis
