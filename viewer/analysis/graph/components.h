#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "analysis/graph/memory_graph.h"

namespace heapscope::analysis {

// The strongly connected components of what some nodes reach through the edges that `follows(from, edge)` accepts.
// This is Pearce's form of Tarjan's algorithm, which keeps one number for each node.
class Components {
 public:
  template <typename Follows>
  Components(const MemoryGraph& graph, std::span<const NodeId> starts, const Follows& follows)
      : rank_(graph.node_count()) {
    for (const NodeId start : starts) {
      if (rank_[start] == 0) search(graph, start, follows);
    }
  }

  // Every edge between two components leads to the one with the higher index.
  size_t size() const { return ends_.size(); }
  std::span<const NodeId> operator[](size_t index) const {
    const size_t found = ends_.size() - 1 - index;
    return {members_.data() + (found == 0 ? 0 : ends_[found - 1]), members_.data() + ends_[found]};
  }

  // `member` is in a component.
  bool together(NodeId member, NodeId other) const { return rank_[member] == rank_[other]; }

 private:
  struct Visit {
    NodeId node;
    EdgeId next_edge;
    uint32_t own_rank;
  };

  template <typename Follows>
  void search(const MemoryGraph& graph, NodeId start, const Follows& follows) {
    const std::vector<uint64_t>& first_edge = graph.snapshot().first_edge;
    const auto enter = [&](NodeId node) {
      visits_.push_back({node, static_cast<EdgeId>(first_edge[node]), rank_[node] = ++visited_});
    };
    for (enter(start); !visits_.empty();) {
      Visit& visit = visits_.back();
      if (visit.next_edge == first_edge[visit.node + 1]) {
        leave();
        continue;
      }
      const trace::Edge& edge = graph.edge(visit.next_edge++);
      if (!follows(visit.node, edge)) continue;
      if (rank_[edge.to] == 0) {
        enter(edge.to);
      } else {
        rank_[visit.node] = std::min(rank_[visit.node], rank_[edge.to]);
      }
    }
  }

  void leave() {
    const Visit visit = visits_.back();
    visits_.pop_back();
    waiting_.push_back(visit.node);
    if (rank_[visit.node] < visit.own_rank) {
      rank_[visits_.back().node] = std::min(rank_[visits_.back().node], rank_[visit.node]);
      return;
    }
    for (; !waiting_.empty() && rank_[waiting_.back()] >= visit.own_rank; waiting_.pop_back()) {
      rank_[waiting_.back()] = UINT32_MAX - static_cast<uint32_t>(ends_.size());
      members_.push_back(waiting_.back());
    }
    ends_.push_back(static_cast<uint32_t>(members_.size()));
  }

  // 0 before a node's visit, then the lowest visit that it reaches, then a number for its component above all those.
  std::vector<uint32_t> rank_;
  uint32_t visited_ = 0;
  std::vector<Visit> visits_;
  std::vector<NodeId> waiting_;
  std::vector<NodeId> members_;
  std::vector<uint32_t> ends_;
};

}  // namespace heapscope::analysis
