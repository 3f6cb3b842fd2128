#pragma once

#include <cstdint>
#include <vector>

#include "analysis/graph/root_paths.h"
#include "analysis/graph/verdicts.h"

namespace heapscope::analysis {

// The dominator tree over the edges that keep their targets alive and rank as well as their targets' paths. So a
// block's dominators lie on its path, and a stale word does not make it shared. Leaked structures are trees beside the
// roots'.
struct Dominators {
  std::vector<NodeId> parent;            // by node; kNoNode for roots, heads of leaks and what several of them share
  std::vector<uint64_t> retained_bytes;  // by node: what would be freed with it, its own size included
  std::vector<NodeId> order;             // every node, each after its parent
};

// Whether the tree heeds this edge. A leak that points at a block in use does not make it shared.
inline bool is_dominating_edge(const MemoryGraph& graph, const Verdicts& verdicts, const RootPaths& paths, NodeId from,
                               const trace::Edge& edge) {
  return graph.keeps_alive(from, edge) && (is_in_use(verdicts.of[from]) || !is_in_use(verdicts.of[edge.to])) &&
         paths.rivals_path(from, edge);
}

Dominators find_dominators(const MemoryGraph& graph, const Verdicts& verdicts, const RootPaths& paths);

}  // namespace heapscope::analysis
