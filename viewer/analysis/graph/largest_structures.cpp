#include "analysis/graph/largest_structures.h"

#include <algorithm>

namespace heapscope::analysis {

std::vector<NodeId> largest_structures(const MemoryGraph& graph, const Ownership& ownership, size_t limit) {
  constexpr uint64_t kSmallestShare = 20;  // one part in so many
  const std::vector<uint64_t>& retained = ownership.dominators.retained_bytes;
  const std::vector<NodeId>& parent = ownership.dominators.parent;
  uint64_t total = 0;
  for (const trace::Block& block : graph.snapshot().blocks) total += block.size;

  std::vector<NodeId> heads, main_child(graph.node_count(), kNoNode);  // which has more than half
  for (NodeId node = 0; node < graph.node_count(); ++node) {
    if (retained[node] <= total / kSmallestShare) continue;
    if (parent[node] == kNoNode) {
      if (graph.is_root(node) || ownership.verdicts.of[node] <= Verdict::kWeaklyHeld) heads.push_back(node);
    } else if (retained[node] > retained[parent[node]] / 2) {
      main_child[parent[node]] = node;
    }
  }

  std::vector<NodeId> found;
  for (const NodeId head : heads) {
    // Each node of a list retains nearly as much as the one before, so the descent ends at the first.
    const auto starts_list = [&](NodeId node) {
      const NodeId next = main_child[node];
      return next != kNoNode && graph.type_id(next) == graph.type_id(node) &&
             graph.block(next).size == graph.block(node).size;
    };
    NodeId node = head;
    while (main_child[node] != kNoNode && retained[main_child[node]] > retained[head] / 2) {
      node = main_child[node];
      if (starts_list(node)) break;
    }
    if (!graph.is_root(node) && !ownership.paths.path_to(node).empty()) found.push_back(node);
  }
  std::ranges::stable_sort(found, std::greater(), [&](NodeId node) { return retained[node]; });
  found.resize(std::min(found.size(), limit));
  return found;
}

}  // namespace heapscope::analysis
