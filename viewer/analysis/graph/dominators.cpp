#include "analysis/graph/dominators.h"

#include <algorithm>
#include <numeric>

namespace heapscope::analysis {
namespace {

// The Semi-NCA algorithm of Georgiadis, Tarjan and Werneck. A node's place is its preorder number in a depth-first
// search, and place 0 is a virtual root above every tree of that search.
class DominatorFinder {
 public:
  DominatorFinder(const MemoryGraph& graph, const Verdicts& verdicts, const RootPaths& paths)
      : graph_(graph), verdicts_(verdicts), paths_(paths), vertices_(graph.node_count() + size_t{1}) {
    node_.reserve(graph.node_count() + size_t{1});
    parent_.reserve(graph.node_count() + size_t{1});
    node_.push_back(kNoNode);
    parent_.push_back(0);
  }

  Dominators find() && {
    list_targets();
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
  // The search misses the cache at every step, so it gets a copy of the graph in which a step takes only two loads.
  void list_targets() {
    targets_.reserve(graph_.snapshot().edges.size());
    for (NodeId from = 0; from < graph_.node_count(); from++) {
      for (const trace::Edge& edge : graph_.edges_of(from)) {
        if (is_dominating_edge(graph_, verdicts_, paths_, from, edge)) targets_.push_back(edge.to);
      }
      vertices_[from + 1].first_target = static_cast<uint32_t>(targets_.size());
    }
  }

  void number_nodes() {
    for (NodeId root = graph_.block_count(); root < graph_.node_count(); root++) search(root);
    if (node_.size() > graph_.node_count()) return;
    // Finds the blocks that are not leaks, although no edge that keeps them alive leads to them from a root.
    const auto is_left = [&](NodeId node) {
      return verdicts_.of[node] <= Verdict::kWeaklyHeld && vertices_[node].place == 0;
    };
    bool any_left = false;
    for (NodeId node = 0; node < graph_.block_count(); node++) any_left |= is_left(node);
    for (NodeId from = 0; any_left && from < graph_.node_count(); from++) {
      if (vertices_[from].place == 0) continue;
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
    constexpr uint32_t kPrefetchedTargets = 4;
    const auto enter = [&](NodeId node, uint32_t parent) {
      const Visit visit{static_cast<uint32_t>(node_.size()), vertices_[node].first_target,
                        vertices_[node + 1].first_target};
      vertices_[node].place = visit.place;
      node_.push_back(node);
      parent_.push_back(parent);
      for (uint32_t at = visit.next; at < std::min(visit.end, visit.next + kPrefetchedTargets); at++) {
        __builtin_prefetch(&vertices_[targets_[at]]);
      }
      if (visit.next != visit.end) visits_.push_back(visit);
    };
    if (vertices_[start].place == 0) enter(start, 0);
    while (!visits_.empty()) {
      Visit& visit = visits_.back();
      const uint32_t place = visit.place;
      const NodeId target = targets_[visit.next++];
      if (visit.next == visit.end) {
        visits_.pop_back();  // early, so that a list needs no stack
      } else {
        __builtin_prefetch(targets_.data() + vertices_[targets_[visit.next]].first_target);
        if (visit.end - visit.next > kPrefetchedTargets)
          __builtin_prefetch(&vertices_[targets_[visit.next + kPrefetchedTargets]]);
      }
      if (vertices_[target].place == 0) enter(target, place);
    }
  }

  void collect_predecessors() {
    visits_ = std::vector<Visit>();
    for (uint32_t& target : targets_) target = vertices_[target].place;
    // Calls `visit(from, to)` with places.
    const auto for_each_edge = [&](const auto& visit) {
      for (NodeId from = 0; from < graph_.node_count(); from++) {
        for (size_t at = vertices_[from].first_target; at < vertices_[from + 1].first_target; at++) {
          if (at + kFarAhead < targets_.size()) __builtin_prefetch(&first_predecessor_[targets_[at + kFarAhead]]);
          visit(vertices_[from].place, targets_[at]);
        }
      }
    };
    first_predecessor_.resize(node_.size() + 1);
    for_each_edge([&](uint32_t from, uint32_t to) { first_predecessor_[to] += from > to; });
    std::partial_sum(first_predecessor_.begin(), first_predecessor_.end(), first_predecessor_.begin());
    predecessors_.resize(first_predecessor_.back());
    // An edge from an earlier place is a candidate for the semidominator as it stands; only the others are kept.
    semi_ = parent_;
    for_each_edge([&](uint32_t from, uint32_t to) {
      if (from > to) {
        predecessors_[--first_predecessor_[to]] = from;
      } else {
        semi_[to] = std::min(semi_[to], from);
      }
    });
    vertices_ = std::vector<Vertex>();
    targets_ = std::vector<uint32_t>();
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
      if (place > kFarAhead) __builtin_prefetch(&dominators.retained_bytes[node_[place - kFarAhead]]);
      const NodeId node = node_[place];
      const NodeId parent = dominators.parent[node] = node_[parent_[place]];
      if (parent != kNoNode) dominators.retained_bytes[parent] += dominators.retained_bytes[node];
    }
    node_.erase(node_.begin());
    dominators.order = std::move(node_);
    return dominators;
  }

  static constexpr size_t kFarAhead = 2 * MemoryGraph::kLookAhead;

  struct Vertex {
    uint32_t first_target = 0;
    uint32_t place = 0;
  };
  struct Visit {
    uint32_t place;
    uint32_t next;  // in `targets_`
    uint32_t end;
  };
  struct Branch {
    uint32_t ancestor;
    uint32_t lowest_semi;
  };

  const MemoryGraph& graph_;
  const Verdicts& verdicts_;
  const RootPaths& paths_;
  std::vector<Vertex> vertices_;   // by node, and one past the last
  std::vector<uint32_t> targets_;  // nodes, and after the search their places; the others are by place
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

Dominators find_dominators(const MemoryGraph& graph, const Verdicts& verdicts, const RootPaths& paths) {
  return DominatorFinder(graph, verdicts, paths).find();
}

}  // namespace heapscope::analysis
