#pragma once

#include <memory>
#include <vector>

#include "analysis/graph/edge_ranks.h"
#include "analysis/graph/links.h"

namespace heapscope::analysis {

// For every block, the path from a root that explains it best: the one whose worst edge has the best rank.
class RootPaths {
 public:
  explicit RootPaths(const MemoryGraph& graph);

  // The last edge of the path and its source; kNoEdge and kNoNode for a root, and for a block that has no path.
  EdgeId edge_to(NodeId node) const { return step_to(node).edge; }
  NodeId holder(NodeId node) const { return step_to(node).from; }

  bool is_guess(NodeId node) const { return has_path_[node] && standings_[node].is_guess; }  // any of its edges is

  // Whether an edge that keeps its target alive explains that as well as the target's path does. An owning edge always
  // does. A local variable does only if it is on the path itself, since a function merely borrows a block that anything
  // else holds.
  bool rivals_path(NodeId from, const trace::Edge& edge) const {
    if (edge.strength == trace::Strength::kStrong || !has_path_[edge.to]) return true;
    const Standing target = standings_[edge.to];
    if (target.worst >= Rank::kBorrowed) return true;
    if (graph_->is_root(from)) return root_rivals_path(from, edge);
    return has_path_[from] && ranks_.of(from, edge) <= target.last &&
           !is_far_worse(standings_[from].worst, target.worst);
  }

  uint32_t depth(NodeId node) const { return step_to(node).depth; }
  EdgeId first_edge_to(NodeId node) const { return path_to(step_to(node).end_of_start).front(); }  // if it has a path
  std::vector<EdgeId> path_to(NodeId node) const;  // the root's edge first

  // The path as it is shown. Of a very long path only the ends are given, so that the cost is bounded.
  std::vector<Link> links_to(NodeId node) const;

  // An edge as a link, which starts at the container's owner if the edge starts in a container's storage.
  Link link_ending_in(EdgeId edge) const;

  // The blocks that have a path, each after its holder.
  const std::vector<NodeId>& order() const { return order_; }

 private:
  struct Step {
    NodeId from;
    EdgeId edge;
    uint32_t depth;
    NodeId end_of_start;  // the last node of the part that `links_to` keeps of the path's start
  };
  struct Standing {
    Rank last;  // of the path's edges
    Rank worst;
    bool is_guess;
  };
  class Search;

  bool root_rivals_path(NodeId root, const trace::Edge& edge) const;

  Step step_to(NodeId node) const { return has_path_[node] ? steps_[node] : Step{kNoNode, kNoEdge, 0, kNoNode}; }
  std::vector<EdgeId> last_edges(NodeId node, uint32_t count) const;

  const MemoryGraph* graph_;
  EdgeRanks ranks_;
  std::vector<bool> has_path_;
  std::unique_ptr<Step[]> steps_;  // untouched where there is no path, so that leaks take no memory here
  std::unique_ptr<Standing[]> standings_;
  std::vector<NodeId> order_;
};

}  // namespace heapscope::analysis
