#pragma once

#include <vector>

#include "analysis/graph/memory_graph.h"

namespace heapscope::analysis {

// For every block, the path from a root that explains it best: from a variable rather than a stack, through declared
// fields rather than unknown words, and through weak or unowned edges only if there is no other way.
class RootPaths {
 public:
  explicit RootPaths(const MemoryGraph& graph);

  // The last edge of the path and its source; kNoEdge and kNoNode for a root, and for a block that has no path.
  EdgeId edge_to(NodeId node) const { return steps_[node].edge; }
  NodeId holder(NodeId node) const { return steps_[node].from; }

  std::vector<EdgeId> path_to(NodeId node) const;  // the root's edge first

  // The blocks that have a path, each after its holder.
  const std::vector<NodeId>& order() const { return order_; }

 private:
  struct Step {
    NodeId from = kNoNode;
    EdgeId edge = kNoEdge;
  };

  std::vector<Step> steps_;
  std::vector<NodeId> order_;
};

}  // namespace heapscope::analysis
