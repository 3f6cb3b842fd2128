#include "analysis/graph/dominator_groups.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <numeric>
#include <tuple>
#include <utility>

#include "support/numbering.h"

namespace heapscope::analysis {
namespace {

constexpr uint32_t kTop = DominatorGroup::kTop;

class DominatorGrouper {
 public:
  DominatorGrouper(const MemoryGraph& graph, const Ownership& ownership, const BlockKinds& kinds)
      : graph_(graph),
        ownership_(ownership),
        kinds_(kinds),
        fields_(graph.catalog()),
        group_of_(graph.node_count()),
        edge_from_parent_(graph.node_count(), kNoEdge) {
    for_each_holder([&](NodeId from, const trace::Edge& edge) { return ownership.dominators.parent[edge.to] == from; },
                    [&](NodeId to, EdgeId edge) {
                      EdgeId& known = edge_from_parent_[to];
                      if (known == kNoEdge || edge == ownership.paths.edge_to(to)) known = edge;
                    });
    for (const NodeId node : ownership.dominators.order) group_of_[node] = place(node);
  }

  std::vector<DominatorGroup> largest(size_t limit) {
    std::vector<uint32_t> order(tallies_.size());
    std::iota(order.begin(), order.end(), 0);
    const auto kept = order.begin() + std::min(limit, order.size());
    std::partial_sort(order.begin(), kept, order.end(), [&](uint32_t a, uint32_t b) {
      return std::tie(tallies_[b].retained_bytes, a) < std::tie(tallies_[a].retained_bytes, b);
    });
    std::vector<uint32_t> new_index(tallies_.size());
    std::vector<DominatorGroup> groups;
    for (auto index = order.begin(); index != kept && tallies_[*index].retained_bytes > 0; ++index) {
      const Tally& tally = tallies_[*index];
      new_index[*index] = groups.size();
      const EdgeId direct = edge_from_parent_[tally.example];
      const EdgeId edge = direct != kNoEdge ? direct : shared_edge_to(tally.example);
      groups.push_back({tally.parent == kTop ? kTop : new_index[tally.parent], tally.depth,
                        direct != kNoEdge ? fields_.name(fields_.of(graph_.edge(direct).field)) : "",
                        kinds_.of(tally.example), tally.example, tally.own, tally.retained_bytes,
                        edge != kNoEdge && is_guess(graph_.edge(edge))});
    }
    name_sharers(groups);
    return groups;
  }

 private:
  // What lies deeper, as along a list whose kinds alternate, only adds to the retained size of the group above.
  static constexpr uint32_t kDeepestGroup = 32;
  static constexpr uint32_t kTooDeep = kTop - 1;

  struct Tally {
    uint32_t parent;
    uint32_t depth;
    NodeId example;
    Amount own;
    uint64_t retained_bytes = 0;
  };

  // Visits the wanted edges among those that the dominator tree was made from. `is_wanted` is the cheaper test.
  void for_each_holder(const auto& is_wanted, const auto& visit) const {
    for (NodeId from = 0; from < graph_.node_count(); from++) {
      for (const trace::Edge& edge : graph_.edges_of(from)) {
        if (is_wanted(from, edge) && is_dominating_edge(graph_, ownership_.verdicts, ownership_.paths, from, edge))
          visit(edge.to, graph_.id_of(edge));
      }
    }
  }

  // For a node that its parent has no edge to.
  EdgeId shared_edge_to(NodeId node) const {
    return is_in_use(ownership_.verdicts.of[node]) ? ownership_.paths.edge_to(node) : kNoEdge;
  }

  uint32_t place(NodeId node) {
    const Dominators& dominators = ownership_.dominators;
    const NodeId parent = dominators.parent[node];
    const uint32_t above = parent == kNoNode ? kTop : group_of_[parent];
    const uint64_t size = graph_.is_root(node) ? 0 : graph_.block(node).size;
    if (above == kTooDeep) return kTooDeep;
    if (parent != kNoNode && kinds_.of(parent) == kinds_.of(node)) {
      tallies_[above].own += {1, size};
      return above;
    }
    if (parent != kNoNode && tallies_[above].depth == kDeepestGroup) return kTooDeep;

    // Without a field, leaks are kept apart from what is shared.
    const EdgeId edge = edge_from_parent_[node];
    const int64_t way = edge != kNoEdge     ? int64_t{fields_.of(graph_.edge(edge).field)}
                        : parent == kNoNode ? -1 - static_cast<int>(ownership_.verdicts.of[node])
                                            : -1;
    const auto [index, is_new] = known_.insert({above, kinds_.of(node), way});
    if (is_new) tallies_.push_back({above, parent == kNoNode ? 0 : tallies_[above].depth + 1, node});
    Tally& tally = tallies_[index];
    tally.own += {1, size};
    tally.retained_bytes += dominators.retained_bytes[node];
    if (dominators.retained_bytes[node] > dominators.retained_bytes[tally.example]) tally.example = node;
    return index;
  }

  bool lies_in(NodeId node, uint32_t tally) const {
    uint32_t at = group_of_[node];
    while (at < kTooDeep && at != tally) at = tallies_[at].parent;
    return at == tally;
  }

  void name_sharers(std::vector<DominatorGroup>& groups) {
    constexpr size_t kMostSharers = 3, kMostTries = 64;
    absl::flat_hash_map<NodeId, std::vector<EdgeId>> holders;
    std::vector<bool> is_shared(graph_.node_count());
    for (const DominatorGroup& group : groups) {
      if (edge_from_parent_[group.example] != kNoEdge || shared_edge_to(group.example) == kNoEdge) continue;
      is_shared[group.example] = true;
      holders[group.example] = {shared_edge_to(group.example)};
    }
    if (holders.empty()) return;
    for_each_holder(
        [&](NodeId from, const trace::Edge& edge) { return is_shared[edge.to] && !lies_in(from, group_of_[edge.to]); },
        [&](NodeId to, EdgeId edge) {
          std::vector<EdgeId>& edges = holders[to];
          edges.push_back(edge);
          is_shared[to] = edges.size() < kMostTries;
        });
    for (DominatorGroup& group : groups) {
      for (const EdgeId edge : holders[group.example]) {
        if (group.sharers.size() == kMostSharers) break;
        Link link = ownership_.paths.link_ending_in(edge);
        link.field = without_indexes(link.field);
        if (std::ranges::count(group.sharers, link.shape(), &Link::shape) == 0)
          group.sharers.push_back(std::move(link));
      }
    }
  }

  const MemoryGraph& graph_;
  const Ownership& ownership_;
  const BlockKinds& kinds_;
  FieldClasses fields_;
  std::vector<uint32_t> group_of_;        // by node, an index into `tallies_`
  std::vector<EdgeId> edge_from_parent_;  // by node
  std::vector<Tally> tallies_;
  Numbering<std::tuple<uint32_t, BlockCategoryId, int64_t>> known_;
};

bool repeats_an_ancestor(const std::vector<DominatorGroup>& groups, const DominatorGroup& group) {
  for (uint32_t at = group.parent; at != kTop && groups[at].parent != kTop; at = groups[at].parent) {
    if (groups[at].kind == group.kind && groups[at].field == group.field &&
        groups[groups[at].parent].kind == groups[group.parent].kind)
      return true;
  }
  return false;
}

// By group: whether it lies in the middle of a long chain, along which each group retains little but the next.
std::vector<bool> find_chain_middles(const std::vector<DominatorGroup>& groups, const std::vector<bool>& is_eligible) {
  constexpr uint32_t kKeptAtEachEnd = 3;
  std::vector<uint32_t> above(groups.size()), below(groups.size());  // the lengths of its chain, to either side
  const auto is_link = [&](size_t index) {
    const DominatorGroup& group = groups[index];
    return is_eligible[index] && group.parent != kTop &&
           group.retained_bytes >= groups[group.parent].retained_bytes - groups[group.parent].retained_bytes / 50;
  };
  for (size_t index = 0; index < groups.size(); ++index)
    above[index] = is_link(index) ? above[groups[index].parent] + 1 : 0;
  for (size_t index = groups.size(); index-- > 0;) {
    if (is_link(index)) below[groups[index].parent] = below[index] + 1;
  }
  std::vector<bool> is_middle(groups.size());
  for (size_t index = 0; index < groups.size(); ++index) {
    // Leaving out a single row would save nothing, since the gap takes a row too.
    is_middle[index] =
        std::min(above[index], below[index]) >= kKeptAtEachEnd && above[index] + below[index] > 2 * kKeptAtEachEnd;
  }
  return is_middle;
}

}  // namespace

std::vector<DominatorGroup> group_dominators(const MemoryGraph& graph, const Ownership& ownership,
                                             const BlockKinds& kinds, size_t limit) {
  return DominatorGrouper(graph, ownership, kinds).largest(limit);
}

std::vector<Branch> heaviest_branches(const std::vector<DominatorGroup>& groups, size_t rows, uint64_t least_bytes) {
  std::vector<bool> is_eligible(groups.size());
  for (size_t index = 0; index < groups.size(); ++index) {
    const DominatorGroup& group = groups[index];
    is_eligible[index] = group.retained_bytes >= least_bytes &&
                         (group.parent == kTop || (is_eligible[group.parent] && !repeats_an_ancestor(groups, group)));
  }
  const std::vector<bool> is_middle = find_chain_middles(groups, is_eligible);

  // The last list has the top-level rows. Side branches of the middle of a chain are left out with it.
  std::vector<std::vector<Branch>> children(groups.size() + 1);
  for (uint32_t index = 0; index < groups.size() && rows > 0; ++index) {
    if (!is_eligible[index] || is_middle[index]) continue;
    Branch branch{index};
    uint32_t parent = groups[index].parent;
    for (; parent != kTop && is_middle[parent]; parent = groups[parent].parent) ++branch.skipped;
    if (parent != kTop && (!is_eligible[parent] || (branch.skipped > 0 && !children[parent].empty()))) {
      is_eligible[index] = false;
      continue;
    }
    children[std::min<size_t>(parent, groups.size())].push_back(branch);
    --rows;
  }
  std::vector<Branch> branches, waiting(children.back().rbegin(), children.back().rend());
  while (!waiting.empty()) {
    const Branch branch = branches.emplace_back(waiting.back());
    waiting.pop_back();
    for (auto child = children[branch.group].rbegin(); child != children[branch.group].rend(); ++child)
      waiting.push_back({child->group, branch.indent + 1, child->skipped});
  }
  return branches;
}

std::vector<uint64_t> retained_by_kind(const MemoryGraph& graph, const Dominators& dominators,
                                       const BlockKinds& kinds) {
  std::vector<NodeId> first_child(graph.block_count(), kNoNode), next_sibling(graph.block_count(), kNoNode);
  const auto parent_block = [&](NodeId node) {
    return dominators.parent[node] < graph.block_count() ? dominators.parent[node] : kNoNode;
  };
  for (NodeId node = 0; node < graph.block_count(); node++) {
    if (parent_block(node) != kNoNode) next_sibling[node] = std::exchange(first_child[parent_block(node)], node);
  }
  std::vector<uint64_t> retained(kinds.all().size());
  std::vector<uint32_t> entered(kinds.all().size());  // how many blocks of each kind the walk is inside
  for (NodeId top = 0; top < graph.block_count(); top++) {
    for (NodeId node = parent_block(top) == kNoNode ? top : kNoNode; node != kNoNode;) {
      if (entered[kinds.of(node)]++ == 0) retained[kinds.of(node)] += dominators.retained_bytes[node];
      NodeId next = first_child[node];
      for (; next == kNoNode && node != kNoNode; node = parent_block(node)) {
        entered[kinds.of(node)]--;
        next = next_sibling[node];
      }
      node = next;
    }
  }
  return retained;
}

}  // namespace heapscope::analysis
