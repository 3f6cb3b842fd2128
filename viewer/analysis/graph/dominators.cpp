#include "analysis/graph/dominators.h"

#include <algorithm>
#include <numeric>

namespace heapscope::analysis {
namespace {

// The Semi-NCA algorithm of Georgiadis, Tarjan and Werneck. Nodes are known by their place in a depth-first search,
// and place 0 is an imagined node above every tree of that search.
class DominatorFinder {
 public:
  DominatorFinder(const MemoryGraph& graph, const Verdicts& verdicts)
      : graph_(graph), verdicts_(verdicts), place_(graph.node_count()) {
    node_.reserve(graph.node_count() + size_t{1});
    parent_.reserve(graph.node_count() + size_t{1});
    node_.push_back(kNoNode);
    parent_.push_back(0);
  }

  Dominators find() && {
    number_nodes();
    collect_predecessors();
    find_semidominators();
    for (uint32_t place = 1; place < node_.size(); place++) {
      while (parent_[place] > semi_[place]) parent_[place] = parent_[parent_[place]];
    }
    semi_ = std::vector<uint32_t>();
    return result();
  }

 private:
  // A leak that points at a block in use does not make it shared.
  bool follows(NodeId from, const trace::Edge& edge) const {
    return graph_.keeps_alive(from, edge) &&
           (verdicts_.of[from] == Verdict::kReachable || verdicts_.of[edge.to] != Verdict::kReachable);
  }

  void number_nodes() {
    for (NodeId root = graph_.block_count(); root < graph_.node_count(); root++) search(root);
    if (node_.size() > graph_.node_count()) return;
    // What is no leak, although no edge that keeps it alive leads to it from a root.
    const auto is_left = [&](NodeId node) { return verdicts_.of[node] <= Verdict::kWeaklyHeld && place_[node] == 0; };
    bool any_left = false;
    for (NodeId node = 0; node < graph_.block_count(); node++) any_left |= is_left(node);
    for (NodeId from = 0; any_left && from < graph_.node_count(); from++) {
      if (place_[from] == 0) continue;
      for (const trace::Edge& edge : graph_.edges_of(from)) {
        if (is_left(edge.to)) search(edge.to);
      }
    }
    for (const Cycle& cycle : verdicts_.cycles) search(graph_.edge(cycle.ring.back()).to);
    for (NodeId node = 0; node < graph_.block_count(); node++) {
      if (verdicts_.of[node] >= Verdict::kLost && verdicts_.cause[node] == node) search(node);
    }
    for (NodeId node = 0; node < graph_.block_count(); node++) search(node);
  }

  void search(NodeId start) {
    if (place_[start] != 0) return;
    const std::vector<uint64_t>& first_edge = graph_.snapshot().first_edge;
    const auto enter = [&](NodeId node, uint32_t parent) {
      place_[node] = static_cast<uint32_t>(node_.size());
      visits_.push_back(
          {place_[node], static_cast<EdgeId>(first_edge[node]), static_cast<EdgeId>(first_edge[node + 1])});
      node_.push_back(node);
      parent_.push_back(parent);
      for (const trace::Edge& edge : graph_.edges_of(node).first(std::min<size_t>(graph_.edges_of(node).size(), 4))) {
        graph_.prefetch_node(edge.to);
        __builtin_prefetch(&place_[edge.to]);
      }
    };
    for (enter(start, 0); !visits_.empty();) {
      if (visits_.back().next_edge == visits_.back().end) {
        visits_.pop_back();
        continue;
      }
      const uint32_t place = visits_.back().place;
      const trace::Edge& edge = graph_.edge(visits_.back().next_edge++);
      if (visits_.back().next_edge == visits_.back().end) visits_.pop_back();  // so that a list needs no stack
      if (place_[edge.to] == 0 && follows(node_[place], edge)) enter(edge.to, place);
    }
  }

  void collect_predecessors() {
    const std::vector<trace::Edge>& edges = graph_.snapshot().edges;
    const auto for_each_edge = [&](const auto& visit) {
      for (NodeId from = 0; from < graph_.node_count(); from++) {
        for (const trace::Edge& edge : graph_.edges_of(from)) {
          const size_t later = graph_.id_of(edge) + 2 * MemoryGraph::kLookAhead;
          if (later < edges.size()) {
            __builtin_prefetch(&place_[edges[later].to]);
            __builtin_prefetch(&first_predecessor_[place_[edges[later - MemoryGraph::kLookAhead].to]]);
          }
          if (follows(from, edge)) visit(place_[from], place_[edge.to]);
        }
      }
    };
    // An edge from an earlier place is a candidate for the semidominator as it stands; only the others are kept.
    semi_ = parent_;
    first_predecessor_.resize(node_.size() + 1);
    for_each_edge([&](uint32_t from, uint32_t to) {
      semi_[to] = std::min(semi_[to], from);
      first_predecessor_[to] += from > to;
    });
    std::partial_sum(first_predecessor_.begin(), first_predecessor_.end(), first_predecessor_.begin());
    predecessors_.resize(first_predecessor_.back());
    for_each_edge([&](uint32_t from, uint32_t to) {
      if (from > to) predecessors_[--first_predecessor_[to]] = from;
    });
    place_ = std::vector<uint32_t>();
  }

  void find_semidominators() {
    forest_.resize(node_.size());
    for (auto place = static_cast<uint32_t>(node_.size() - 1); place > 0; place--) {
      for (uint32_t i = first_predecessor_[place]; i < first_predecessor_[place + 1]; i++) {
        if (i >= MemoryGraph::kLookAhead) __builtin_prefetch(&forest_[predecessors_[i - MemoryGraph::kLookAhead]]);
        semi_[place] = std::min(semi_[place], lowest_semi_above(predecessors_[i], place));
      }
      forest_[place] = {parent_[place], semi_[place]};
    }
    forest_ = std::vector<Branch>();
    predecessors_ = std::vector<uint32_t>();
    first_predecessor_ = std::vector<uint32_t>();
  }

  // Among the ancestors of `from` that come after `current`, itself included. Compresses the path.
  uint32_t lowest_semi_above(uint32_t from, uint32_t current) {
    for (uint32_t place = from; forest_[place].ancestor > current; place = forest_[place].ancestor) {
      climbed_.push_back(place);
    }
    for (; !climbed_.empty(); climbed_.pop_back()) {
      Branch& branch = forest_[climbed_.back()];
      const Branch& above = forest_[branch.ancestor];
      branch = {above.ancestor, std::min(branch.lowest_semi, above.lowest_semi)};
    }
    return forest_[from].lowest_semi;
  }

  Dominators result() {
    Dominators dominators;
    dominators.parent.resize(graph_.node_count());
    dominators.retained_bytes.resize(graph_.node_count());
    for (NodeId node = 0; node < graph_.block_count(); node++)
      dominators.retained_bytes[node] = graph_.block(node).size;
    for (size_t place = node_.size() - 1; place > 0; place--) {
      const NodeId node = node_[place];
      const NodeId parent = dominators.parent[node] = node_[parent_[place]];
      if (parent != kNoNode) dominators.retained_bytes[parent] += dominators.retained_bytes[node];
    }
    node_.erase(node_.begin());
    dominators.order = std::move(node_);
    return dominators;
  }

  struct Visit {
    uint32_t place;
    EdgeId next_edge;
    EdgeId end;
  };
  struct Branch {
    uint32_t ancestor;
    uint32_t lowest_semi;
  };

  const MemoryGraph& graph_;
  const Verdicts& verdicts_;
  std::vector<uint32_t> place_;  // by node; the others are by place
  std::vector<NodeId> node_;
  std::vector<uint32_t> parent_;  // in the search, and at the end in the dominator tree
  std::vector<uint32_t> first_predecessor_;
  std::vector<uint32_t> predecessors_;
  std::vector<uint32_t> semi_;
  std::vector<Branch> forest_;
  std::vector<Visit> visits_;
  std::vector<uint32_t> climbed_;
};

}  // namespace

Dominators find_dominators(const MemoryGraph& graph, const Verdicts& verdicts) {
  return DominatorFinder(graph, verdicts).find();
}

}  // namespace heapscope::analysis
