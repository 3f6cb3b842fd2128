#include "analysis/graph/verdicts.h"

#include <algorithm>
#include <array>
#include <tuple>

#include "analysis/graph/components.h"
#include "analysis/graph/cycles.h"

namespace heapscope::analysis {
namespace {

// Every block starts as kLost and undecided; each step decides some.
class Judge {
 public:
  explicit Judge(const MemoryGraph& graph) : graph_(graph), decided_(graph.node_count()) {
    verdicts_.of.assign(graph.node_count(), Verdict::kLost);
    verdicts_.cause.assign(graph.node_count(), kNoNode);
  }

  Verdicts decide(const CountHistory& history) && {
    mark_reachable();
    if (undecided().empty()) return std::move(verdicts_);
    const std::vector<NodeId> ignored = reach_ignored();
    const std::vector<NodeId> garbage = find_cycles(graph_, history, verdicts_);
    if (graph_.snapshot().info.cause != trace::SnapshotCause::kExit) mark_self_owned();
    for (NodeId node = 0; node < graph_.block_count(); node++) decided_[node] = verdicts_.of[node] != Verdict::kLost;
    mark_held_by_cycles([&](NodeId from, const trace::Edge& edge) {
      return edge.strength == trace::Strength::kStrong && graph_.may_own(from, edge) &&
             graph_.counts(edge.to) == nullptr && !graph_.has_role(edge.to, trace::TypeRole::kSideTable);
    });
    mark_reachable_by_borrowed_pointers();
    mark_weakly_held();
    mark_held_by_cycles([&](NodeId from, const trace::Edge& edge) { return graph_.holds(from, edge); });
    mark_garbage(garbage);
    mark_lost();
    set_apart();
    for (const NodeId node : ignored) verdicts_.of[node] = Verdict::kIgnored;
    return std::move(verdicts_);
  }

 private:
  bool is_undecided(NodeId node) const { return !decided_[node]; }

  std::vector<NodeId> undecided() const {
    std::vector<NodeId> nodes;
    for (NodeId node = 0; node < graph_.block_count(); node++) {
      if (is_undecided(node)) nodes.push_back(node);
    }
    return nodes;
  }

  // Gives the verdict, and the start's cause, to the undecided blocks that the start reaches.
  template <typename Follows>
  void spread(NodeId start, Verdict verdict, const Follows& follows) {
    const uint32_t cause = verdicts_.cause[start];
    decided_[start] = true;
    queue_.assign(1, start);
    graph_.search(queue_, [&](NodeId from, const trace::Edge& edge) {
      if (!is_undecided(edge.to) || !follows(from, edge)) return false;
      decided_[edge.to] = true;
      verdicts_.of[edge.to] = verdict;
      if (cause != kNoNode) verdicts_.cause[edge.to] = cause;
      return true;
    });
  }

  void spread_to_held(NodeId start, Verdict verdict) {
    spread(start, verdict, [&](NodeId from, const trace::Edge& edge) { return graph_.holds(from, edge); });
  }

  void reach(NodeId start) {
    verdicts_.of[start] = Verdict::kReachable;
    spread(start, Verdict::kReachable,
           [&](NodeId from, const trace::Edge& edge) { return graph_.keeps_alive(from, edge); });
  }

  void mark_reachable() {
    for (NodeId root = graph_.block_count(); root < graph_.node_count(); root++) reach(root);
    for (const trace::Counts& counts : graph_.snapshot().counts) {
      if (counts.state == trace::ObjectState::kImmortal || counts.state == trace::ObjectState::kOther)
        reach(counts.node);
    }
  }

  // To the later steps, these blocks are as good as roots. Returns them with all that only they keep alive.
  std::vector<NodeId> reach_ignored() {
    std::vector<NodeId> reached;
    for (const NodeId node : undecided()) {
      if (!is_undecided(node) || (graph_.block(node).flags & trace::kIgnored) == 0) continue;
      reach(node);
      reached.insert(reached.end(), queue_.begin(), queue_.end());
    }
    return reached;
  }

  // A word counts only in a block without a type, as a container's buffer is without debug information. That block was
  // cleared when its allocation was recorded, so the word is seldom stale. But it may be half of a weak reference.
  bool points_at(NodeId from, const trace::Edge& edge) const {
    if (!graph_.may_own(from, edge) || graph_.has_role(from, trace::TypeRole::kSideTable)) return false;
    if (edge.strength == trace::Strength::kRaw) return true;
    const trace::Counts* counts = graph_.counts(edge.to);
    if (graph_.is_root(from) || graph_.type_id(from) != 0 || graph_.block(from).stack == 0 || counts == nullptr ||
        counts->manual) {
      return false;
    }
    const std::span<const trace::Edge> own = graph_.edges_of(edge.to);
    return counts->weak == std::count_if(own.begin(), own.end(), [&](const trace::Edge& one) {
             return one.to == edge.to && one.strength == trace::Strength::kWeak;
           });
  }

  // A server's connection may own itself until the server, which has a pointer to it, closes it.
  void mark_self_owned() {
    std::vector<Cycle>& cycles = verdicts_.cycles;
    std::vector<NodeId> pending;
    for (NodeId node = 0; node < graph_.node_count() && !cycles.empty(); node++) {
      if (verdicts_.of[node] == Verdict::kReachable) pending.push_back(node);
      while (!pending.empty()) {
        const NodeId from = pending.back();
        pending.pop_back();
        for (const trace::Edge& edge : graph_.edges_of(from)) {
          if (verdicts_.of[edge.to] != Verdict::kInCycle || !points_at(from, edge)) continue;
          verdicts_.self_owned.push_back(cycles[verdicts_.cause[edge.to]]);
          verdicts_.self_owned.back().pointer = graph_.id_of(edge);
          verdicts_.of[edge.to] = Verdict::kSelfOwned;
          verdicts_.cause[edge.to] = static_cast<uint32_t>(verdicts_.self_owned.size() - 1);
          spread(edge.to, Verdict::kSelfOwned,
                 [&](NodeId holder, const trace::Edge& next) { return graph_.keeps_alive(holder, next); });
          pending.insert(pending.end(), queue_.begin(), queue_.end());
        }
      }
    }
    if (!verdicts_.self_owned.empty()) drop_cycles_in_use();
  }

  void drop_cycles_in_use() {
    std::vector<Cycle> left;
    std::vector<uint32_t> new_index;
    for (Cycle& cycle : verdicts_.cycles) {
      new_index.push_back(static_cast<uint32_t>(left.size()));
      if (verdicts_.of[graph_.edge(cycle.ring.back()).to] == Verdict::kInCycle) left.push_back(std::move(cycle));
    }
    verdicts_.cycles = std::move(left);
    for (NodeId node = 0; node < graph_.block_count(); node++) {
      if (verdicts_.of[node] == Verdict::kInCycle) verdicts_.cause[node] = new_index[verdicts_.cause[node]];
    }
  }

  template <typename Follows>
  void mark_held_by_cycles(const Follows& follows) {
    if (verdicts_.cycles.empty()) return;
    for (NodeId node = 0; node < graph_.block_count(); node++) {
      const Verdict verdict = verdicts_.of[node];
      if (verdict == Verdict::kInCycle || verdict == Verdict::kHeldByCycle)
        spread(node, Verdict::kHeldByCycle, follows);
    }
  }

  // A cycle is a leak even if the program points at it. But the program can still use an uncounted block that it points
  // at, whoever owns the block, and it can reach an owner through a borrowed pointer to one of the owner's objects.
  // Neither of those is lost.
  void mark_reachable_by_borrowed_pointers() {
    std::vector<bool> passed(graph_.block_count());
    std::vector<NodeId> pending;
    for (NodeId node = 0; node < graph_.node_count(); node++) {
      if (is_in_use(verdicts_.of[node])) pending.push_back(node);
      while (!pending.empty()) {
        const NodeId from = pending.back();
        pending.pop_back();
        for (const trace::Edge& edge : graph_.edges_of(from)) {
          if (!is_undecided(edge.to) || !graph_.may_own(from, edge)) continue;
          if (!graph_.is_explained(edge.to) || (is_in_use(verdicts_.of[from]) && graph_.counts(edge.to) == nullptr)) {
            reach(edge.to);
            pending.insert(pending.end(), queue_.begin(), queue_.end());
          } else if (!passed[edge.to]) {
            passed[edge.to] = true;
            pending.push_back(edge.to);
          }
        }
      }
    }
  }

  void mark_weakly_held() {
    for (NodeId from = graph_.node_count(); from-- > 0;) {
      if (!is_in_use(verdicts_.of[from])) continue;

      for (const trace::Edge& edge : graph_.edges_of(from)) {
        // A declared reference is a better explanation than a word that was found first.
        const bool is_declared = edge.strength == trace::Strength::kWeak || edge.strength == trace::Strength::kUnowned;
        if (is_declared && verdicts_.of[edge.to] == Verdict::kWeaklyHeld &&
            graph_.edge(verdicts_.cause[edge.to]).strength == trace::Strength::kUnknown) {
          verdicts_.cause[edge.to] = graph_.id_of(edge);
        }
        if (!is_undecided(edge.to) || !graph_.holds(from, edge)) continue;
        verdicts_.of[edge.to] = Verdict::kWeaklyHeld;
        verdicts_.cause[edge.to] = graph_.id_of(edge);
        // A side table's way back to its object must not hide that object's loss.
        spread(edge.to, Verdict::kWeaklyHeld, [&](NodeId holder, const trace::Edge& next) {
          return graph_.holds(holder, next) && (next.strength == trace::Strength::kStrong ||
                                                graph_.counts(next.to) == nullptr || graph_.is_deinitialised(next.to));
        });
      }
    }
  }

  void mark_garbage(std::span<const NodeId> loops) {
    for (const NodeId node : loops) {
      if (!is_undecided(node)) continue;
      verdicts_.of[node] = Verdict::kGarbage;
      verdicts_.cause[node] = node;
      spread_to_held(node, Verdict::kGarbage);
    }
  }

  Verdict verdict_of_head(NodeId node) const {
    const uint8_t flags = graph_.block(node).flags;
    if ((flags & trace::kInherited) != 0) return Verdict::kInherited;
    return (flags & trace::kRuntimeOwned) != 0 ? Verdict::kRuntimeOwned : Verdict::kLost;
  }

  // Of blocks that point at each other, the one whose loss explains the rest.
  NodeId choose_head(std::span<const NodeId> members) const {
    const auto rank = [&](NodeId node) {
      return std::tuple(verdict_of_head(node) != Verdict::kInherited, graph_.is_deinitialised(node),
                        graph_.is_explained(node), graph_.counts(node) == nullptr,
                        verdict_of_head(node) == Verdict::kLost, graph_.block(node).number);
    };
    return *std::min_element(members.begin(), members.end(), [&](NodeId a, NodeId b) { return rank(a) < rank(b); });
  }

  // The heads are the components that no other undecided block holds.
  std::vector<NodeId> find_heads() const {
    const auto follows = [&](NodeId from, const trace::Edge& edge) {
      return is_undecided(edge.to) && graph_.holds(from, edge);
    };
    const Components components(graph_, undecided(), follows);
    std::vector<bool> held(graph_.block_count());
    std::vector<NodeId> heads;
    for (size_t index = 0; index < components.size(); index++) {
      const std::span<const NodeId> members = components[index];
      if (std::none_of(members.begin(), members.end(), [&](NodeId node) { return held[node]; })) {
        heads.push_back(choose_head(members));
      }
      for (const NodeId from : members) {
        for (const trace::Edge& edge : graph_.edges_of(from)) {
          if (follows(from, edge)) held[edge.to] = true;
        }
      }
    }
    return heads;
  }

  void mark_lost() {
    std::vector<NodeId> heads = find_heads();
    // What a block that is set apart shares with a lost one is no leak.
    std::stable_partition(heads.begin(), heads.end(),
                          [&](NodeId head) { return verdict_of_head(head) != Verdict::kLost; });
    for (const NodeId head : heads) {
      const Verdict verdict = verdicts_.of[head] = verdict_of_head(head);
      verdicts_.cause[head] = head;
      spread_to_held(head, verdict == Verdict::kLost ? Verdict::kHeldByLost : verdict);
    }
  }

  void set_apart() {
    for (NodeId node = 0; node < graph_.block_count(); node++) {
      if (is_leak(verdicts_.of[node]) && verdict_of_head(node) != Verdict::kLost)
        verdicts_.of[node] = verdict_of_head(node);
    }
  }

  const MemoryGraph& graph_;
  Verdicts verdicts_;
  std::vector<bool> decided_;  // small enough to stay in the cache
  std::vector<NodeId> queue_;  // after `spread`, all that it reached
};

}  // namespace

std::string_view verdict_name(Verdict verdict) {
  static constexpr std::array<std::string_view, 11> kNames{"still reachable",
                                                           "self-owned",
                                                           "weakly held",
                                                           "retain cycle",
                                                           "held by a retain cycle",
                                                           "lost",
                                                           "held by a lost block",
                                                           "inherited",
                                                           "the runtime's",
                                                           "ignored",
                                                           "garbage"};
  return kNames[static_cast<size_t>(verdict)];
}

Verdicts judge(const MemoryGraph& graph, const CountHistory& history) { return Judge(graph).decide(history); }

}  // namespace heapscope::analysis
