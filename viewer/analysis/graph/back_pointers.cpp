#include "analysis/graph/back_pointers.h"

#include <algorithm>
#include <vector>

namespace heapscope::analysis {
namespace {

class BackPointerSearch {
 public:
  explicit BackPointerSearch(const MemoryGraph& graph) : graph_(graph) {}

  absl::flat_hash_set<EdgeId> run() && {
    std::vector<bool> seen(graph_.block_count());
    std::vector<NodeId> sources;
    for (NodeId root = graph_.block_count(); root < graph_.node_count(); root++) sources.push_back(root);
    for (int depth = 0; depth <= kDeepestSource; depth++) {
      std::vector<NodeId> targets;
      for (const NodeId from : sources) {
        if (graph_.edges_of(from).size() > kMostEdgesOfAPart) continue;
        for (const trace::Edge& edge : graph_.edges_of(from)) {
          if (budget_-- <= 0) return std::move(found_);
          if (!graph_.keeps_alive(from, edge)) continue;
          if (leads_back(from, edge)) {
            found_.insert(graph_.id_of(edge));
          } else if (!seen[edge.to]) {
            seen[edge.to] = true;
            targets.push_back(edge.to);
          }
        }
      }
      sources = std::move(targets);
    }
    return std::move(found_);
  }

 private:
  static constexpr int kDeepestSource = 4;
  static constexpr size_t kMostEdgesOfAPart = 64;  // a node with more is a container

  bool leads_back(NodeId from, const trace::Edge& edge) {
    if (edge.strength == trace::Strength::kStrong || graph_.is_root(from) ||
        !was_allocated_before(graph_.block(edge.to), graph_.block(from))) {
      return false;
    }
    return has_edge(edge.to, [&](NodeId child) {
      const bool may_be_storage = graph_.type_id(child) == 0 || graph_.has_role(child, trace::TypeRole::kStorage);
      return child == from || (may_be_storage && has_edge(child, [&](NodeId element) { return element == from; }));
    });
  }

  template <typename Wanted>
  bool has_edge(NodeId node, const Wanted& wanted) {
    const std::span<const trace::Edge> edges = graph_.edges_of(node);
    if (budget_ <= 0) return false;
    budget_ -= static_cast<int64_t>(edges.size());
    return std::any_of(edges.begin(), edges.end(),
                       [&](const trace::Edge& edge) { return graph_.may_own(node, edge) && wanted(edge.to); });
  }

  const MemoryGraph& graph_;
  int64_t budget_ = 1'000'000;  // edges that may still be looked at
  absl::flat_hash_set<EdgeId> found_;
};

}  // namespace

absl::flat_hash_set<EdgeId> find_back_pointers(const MemoryGraph& graph) { return BackPointerSearch(graph).run(); }

}  // namespace heapscope::analysis
