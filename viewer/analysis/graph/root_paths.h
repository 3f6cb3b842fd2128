#pragma once

#include <vector>

#include "analysis/graph/links.h"

namespace heapscope::analysis {

// For every block, the path from a root that explains it best: from a variable rather than a stack, through declared
// fields rather than unknown words, and through weak or unowned edges only if there is no other way.
class RootPaths {
 public:
  explicit RootPaths(const MemoryGraph& graph);

  // The last edge of the path and its source; kNoEdge and kNoNode for a root, and for a block that has no path.
  EdgeId edge_to(NodeId node) const { return steps_[node].edge; }
  NodeId holder(NodeId node) const { return steps_[node].from; }

  uint32_t depth(NodeId node) const { return steps_[node].depth; }
  EdgeId first_edge_to(NodeId node) const { return path_to(steps_[node].end_of_start).front(); }  // if it has a path
  std::vector<EdgeId> path_to(NodeId node) const;  // the root's edge first

  // The path for a person. Only the ends of a very long one, so that the cost is bounded.
  std::vector<Link> links_to(NodeId node) const;

  // An edge as a link, which starts at the container's owner if the edge starts in a container's storage.
  Link link_ending_in(EdgeId edge) const;

  // The blocks that have a path, each after its holder.
  const std::vector<NodeId>& order() const { return order_; }

 private:
  struct Step {
    NodeId from = kNoNode;
    EdgeId edge = kNoEdge;
    uint32_t depth = 0;
    NodeId end_of_start = kNoNode;  // the last node of the part that `links_to` keeps of the path's start
  };
  class Search;

  std::vector<EdgeId> last_edges(NodeId node, uint32_t count) const;

  const MemoryGraph* graph_;
  std::vector<Step> steps_;
  std::vector<NodeId> order_;
};

}  // namespace heapscope::analysis
