#include "analysis/graph/cycles.h"

#include <algorithm>
#include <tuple>

#include "analysis/graph/components.h"

namespace heapscope::analysis {
namespace {

class CycleFinder {
 public:
  CycleFinder(const MemoryGraph& graph, Verdicts& verdicts, std::span<const NodeId> counted)
      : graph_(graph),
        verdicts_(verdicts),
        any_manual_(
            std::any_of(counted.begin(), counted.end(), [&](NodeId node) { return graph.counts(node)->manual; })),
        components_(graph, counted, [this](NodeId from, const trace::Edge& edge) { return owns(from, edge); }),
        owners_(graph.block_count()),
        held_by_cycle_(graph.block_count()) {
    if (std::none_of(counted.begin(), counted.end(), [&](NodeId node) { return leftover(node) > 0; })) return;
    all_guesses_.resize(graph.block_count());
    for (NodeId from = 0; from < graph.block_count(); from++) {
      if (verdicts.of[from] != Verdict::kLost) continue;
      for (const trace::Edge& edge : graph.edges_of(from)) {
        if (is_unproven(edge) && owns(from, edge)) all_guesses_[edge.to]++;
      }
    }
  }

  // Components are visited in topological order, so that it is known who holds each one from outside.
  std::vector<NodeId> find(const CountHistory& history) {
    const std::vector<bool> never_released = ask(history);
    std::vector<uint32_t> found;
    std::vector<NodeId> garbage;
    for (size_t index = 0; index < components_.size(); index++) {
      const std::span<const NodeId> members = components_[index];
      const bool is_loop = count_inner_owners(members);
      if (!std::all_of(members.begin(), members.end(), [&](NodeId node) { return is_accounted_for(node); })) continue;
      if (is_loop && untraced_inner_edge(members) == nullptr) {
        garbage.push_back(members.front());
      } else if (is_loop && is_retain_cycle(members) && !never_released[oldest_counted(members)]) {
        found.push_back(index);
      } else if (std::none_of(members.begin(), members.end(), [&](NodeId node) { return held_by_cycle_[node]; })) {
        continue;
      }
      for_each_owning_edge(members, [&](NodeId from, const trace::Edge& edge) {
        if (components_.together(from, edge.to)) return;
        held_by_cycle_[edge.to] = true;
        credit(from, edge);
      });
    }
    owners_ = std::vector<Owners>();
    verdicts_.cycles.reserve(found.size());
    for (const size_t index : found) add_cycle(components_[index]);
    return garbage;
  }

 private:
  // Edges to a block from its own component, or from what cycles hold.
  struct Owners {
    uint32_t strong = 0;
    uint32_t guessed = 0;
  };

  static bool is_unproven(const trace::Edge& edge) { return edge.strength != trace::Strength::kStrong; }

  static bool is_traced(const trace::Edge& edge) { return (edge.flags & trace::kTraced) != 0; }

  // The part of a count that no strong edge explains.
  int64_t leftover(NodeId counted) const {
    return int64_t{graph_.counts(counted)->strong} - graph_.strong_owners(counted);
  }

  // A strong edge, or another pointer that may stand for ownership.
  bool owns(NodeId from, const trace::Edge& edge) const {
    if (verdicts_.of[edge.to] != Verdict::kLost || !graph_.keeps_alive(from, edge)) return false;
    if (!is_unproven(edge)) return true;
    const bool is_released = (edge.flags & trace::kMayOwn) != 0;
    if ((edge.to == from && !is_released) || !graph_.may_own(from, edge)) return false;
    if (const trace::Counts* counts = graph_.counts(edge.to))
      return (counts->manual || is_released) && leftover(edge.to) > 0;
    // Where counting is automatic, a declared plain pointer to an object is most often the way back to its owner.
    return edge.strength != trace::Strength::kRaw || is_released || any_manual_ || is_control_block(from) ||
           !is_object(edge.to);
  }

  bool is_object(NodeId node) const {
    return graph_.type_id(node) != 0 &&
           (graph_.has_role(node, trace::TypeRole::kObject) || graph_.has_role(node, trace::TypeRole::kInternal));
  }

  // It holds the counts of an object that is a block of its own.
  bool is_control_block(NodeId node) const {
    return graph_.counts(node) != nullptr && graph_.has_role(node, trace::TypeRole::kStorage);
  }

  template <typename Visit>
  void for_each_owning_edge(std::span<const NodeId> members, const Visit& visit) const {
    for (const NodeId from : members) {
      for (const trace::Edge& edge : graph_.edges_of(from)) {
        if (owns(from, edge)) visit(from, edge);
      }
    }
  }

  void credit(NodeId from, const trace::Edge& edge) {
    const bool is_own_object =
        edge.strength == trace::Strength::kRaw && is_control_block(from) && graph_.counts(edge.to) == nullptr;
    (is_unproven(edge) && !is_own_object ? owners_[edge.to].guessed : owners_[edge.to].strong)++;
  }

  bool count_inner_owners(std::span<const NodeId> members) {
    bool any = false;
    for_each_owning_edge(members, [&](NodeId from, const trace::Edge& edge) {
      if (!components_.together(from, edge.to)) return;
      credit(from, edge);
      any = true;
    });
    return any;
  }

  // To a cycle collector, the target of an edge that it cannot follow is held from outside. All of a component can be
  // reached from there, so one such edge makes it leak. Components of the same shape give corresponding edges.
  const trace::Edge* untraced_inner_edge(std::span<const NodeId> members) const {
    const auto rank = [&](const trace::Edge& edge) {
      return std::tuple(is_unproven(edge), graph_.type_id(edge.to), trace::StringId{edge.field});
    };
    const trace::Edge* best = nullptr;
    for_each_owning_edge(members, [&](NodeId from, const trace::Edge& edge) {
      if (is_traced(edge) || !components_.together(from, edge.to)) return;
      if (best == nullptr || rank(edge) < rank(*best)) best = &edge;
    });
    return best;
  }

  bool is_older(NodeId node, NodeId than) const {
    return than == kNoNode || was_allocated_before(graph_.block(node), graph_.block(than));
  }

  // If the members' ages are unknown, this returns any one that has a count.
  NodeId oldest_counted(std::span<const NodeId> members) const {
    NodeId oldest = kNoNode;
    for (const NodeId node : members) {
      if (graph_.counts(node) != nullptr && is_older(node, oldest)) oldest = node;
    }
    return oldest;
  }

  // Whether its own component and what cycles hold account for the block's whole count.
  bool is_accounted_for(NodeId node) const {
    const trace::Counts* counts = graph_.counts(node);
    if (counts == nullptr) return true;
    if (counts->state != trace::ObjectState::kLive || counts->strong == 0) return false;
    if (owners_[node].strong != graph_.strong_owners(node)) return false;  // a lost block owns it
    const int64_t missing = leftover(node);
    if (missing <= 0) return missing == 0;
    // If the pointers of lost blocks would do as well, a missing release is the better guess.
    return owners_[node].guessed >= missing && all_guesses_[node] - owners_[node].guessed < missing;
  }

  bool is_retain_cycle(std::span<const NodeId> loop) const {
    NodeId oldest = oldest_counted(loop);
    for (const NodeId node : loop) {
      // An object is older than the control block that has its counts.
      if (owners_[node].strong != 0 && !graph_.has_strong_owner(node) && is_older(node, oldest)) oldest = node;
    }
    bool is_the_programs = false;
    for (const NodeId node : loop) {
      if (graph_.counts(node) != nullptr) {
        is_the_programs |= (graph_.block(node).flags & (trace::kInherited | trace::kRuntimeOwned)) == 0;
      } else if (!graph_.has_strong_owner(node) && owners_[node].strong == 0 && is_older(node, oldest)) {
        return false;  // a plain block that was there first is a lost owner, to which its objects point back
      }
    }
    return is_the_programs;
  }

  // The oldest object of a loop was created for someone outside it. If that reference was never released, it is the
  // unexplained part of the count, and the pointer back to the object owns nothing.
  std::vector<bool> ask(const CountHistory& history) const {
    std::vector<bool> never_released(graph_.block_count());
    if (!history || !any_manual_) return never_released;
    std::vector<NodeId> nodes;
    std::vector<trace::BlockNumber> numbers;
    for (size_t index = 0; index < components_.size(); index++) {
      const NodeId oldest = oldest_counted(components_[index]);
      if (components_[index].size() == 1 || oldest == kNoNode || leftover(oldest) <= 0) continue;
      if (is_walked(graph_.block(oldest))) continue;
      nodes.push_back(oldest);
      numbers.push_back(graph_.block(oldest).number);
    }
    if (nodes.empty()) return never_released;
    const std::vector<bool> answers = history(numbers);
    for (size_t i = 0; i < nodes.size(); i++) never_released[nodes[i]] = answers[i];
    return never_released;
  }

  void add_cycle(std::span<const NodeId> members) {
    bool has_traced_edge = false;
    for_each_owning_edge(members, [&](NodeId, const trace::Edge& edge) { has_traced_edge |= is_traced(edge); });
    const trace::Edge* closing = has_traced_edge ? untraced_inner_edge(members) : nullptr;
    Cycle cycle{shortest_loop(closing != nullptr ? closing->to : oldest_counted(members), closing)};
    start_at_oldest_object(cycle.ring);
    for (const NodeId node : members) {
      cycle.likely |= !graph_.is_explained(node);
      verdicts_.of[node] = Verdict::kInCycle;
      verdicts_.cause[node] = static_cast<uint32_t>(verdicts_.cycles.size());
    }
    verdicts_.cycles.push_back(std::move(cycle));
  }

  // Searches breadth first. The members' `cause` is free until they get their verdict, and holds their place in the
  // queue. The loop ends with the `closing` edge, if one is given.
  decltype(Cycle::ring) shortest_loop(NodeId start, const trace::Edge* closing) {
    queue_.assign(1, {start, kNoEdge, 0});
    for (uint32_t at = 0;; at++) {
      const NodeId from = queue_[at].node;
      for (const trace::Edge& edge : graph_.edges_of(from)) {
        if (!components_.together(start, edge.to) || !owns(from, edge)) continue;
        if (edge.to == start) {
          if (closing != nullptr && &edge != closing) continue;
          decltype(Cycle::ring) ring{graph_.id_of(edge)};
          for (uint32_t step = at; step != 0; step = queue_[step].previous) ring.push_back(queue_[step].edge);
          std::reverse(ring.begin(), ring.end());
          return ring;
        }
        if (verdicts_.cause[edge.to] != kNoNode) continue;
        verdicts_.cause[edge.to] = static_cast<uint32_t>(queue_.size());
        queue_.push_back({edge.to, graph_.id_of(edge), at});
      }
    }
  }

  // Without ages the types' names decide, so that rings of the same shape start at the same type.
  void start_at_oldest_object(std::span<EdgeId> ring) const {
    const auto rank = [&](EdgeId id) {
      const NodeId node = graph_.edge(id).to;
      return std::tuple(graph_.type(node).role, graph_.type_id(node) == 0,
                        is_walked(graph_.block(node)) ? std::string_view(graph_.type(node).name) : "",
                        graph_.block(node).number);
    };
    const auto into_start =
        std::min_element(ring.begin(), ring.end(), [&](EdgeId a, EdgeId b) { return rank(a) < rank(b); });
    std::rotate(ring.begin(), into_start + 1, ring.end());
  }

  struct Reached {
    NodeId node;
    EdgeId edge;
    uint32_t previous;
  };

  const MemoryGraph& graph_;
  Verdicts& verdicts_;
  bool any_manual_;
  Components components_;
  std::vector<Owners> owners_;
  std::vector<bool> held_by_cycle_;
  std::vector<uint32_t> all_guesses_;  // guessed edges from all unreachable blocks
  std::vector<Reached> queue_;
};

}  // namespace

std::vector<NodeId> find_cycles(const MemoryGraph& graph, const CountHistory& history, Verdicts& verdicts) {
  std::vector<NodeId> counted;
  for (const trace::Counts& counts : graph.snapshot().counts) {
    if (verdicts.of[counts.node] == Verdict::kLost) counted.push_back(counts.node);
  }
  return counted.empty() ? counted : CycleFinder(graph, verdicts, counted).find(history);
}

}  // namespace heapscope::analysis
