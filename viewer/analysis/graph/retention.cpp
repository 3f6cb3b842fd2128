#include "analysis/graph/retention.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <tuple>

#include "support/numbering.h"

namespace heapscope::analysis {

Retention::Retention(const trace::Reader& reader, const Subjects& subjects)
    : Ownership(find_ownership(reader, subjects.graph, subjects.snapshot)),
      graph_(subjects.graph),
      nodes_(subjects.nodes),
      is_subject_(graph_.node_count()),
      is_below_subject_(graph_.node_count()) {
  for (const NodeId node : nodes_) is_subject_[node] = true;
  for (const NodeId node : dominators.order) {
    const NodeId parent = dominators.parent[node];
    is_below_subject_[node] = parent != kNoNode && (is_subject_[parent] || is_below_subject_[parent]);
  }
}

std::vector<NodeId> Retention::largest(size_t limit) const {
  std::vector<NodeId> nodes = nodes_;
  const auto larger = [&](NodeId a, NodeId b) {
    return std::pair(dominators.retained_bytes[a], b) > std::pair(dominators.retained_bytes[b], a);
  };
  if (limit < nodes.size()) {
    std::nth_element(nodes.begin(), nodes.begin() + limit, nodes.end(), larger);
    nodes.resize(limit);
  }
  std::sort(nodes.begin(), nodes.end(), larger);
  return nodes;
}

std::vector<HeldAlike> Retention::groups() const {
  // A way is a root, the type of the last holder that is no storage, and that holder's field without its index.
  using Way = std::tuple<NodeId, trace::TypeId, std::string_view>;
  struct Trail {
    NodeId root = kNoNode;
    uint32_t step = kNoEdge;  // the edge out of the last holder; past the first subject, that subject's group
    bool past_subject = false;
  };
  Numbering<Way> ways;
  std::vector<HeldAlike> groups;
  const auto group_of = [&](const Way& way) {
    const auto [index, is_new] = ways.insert(way);
    if (is_new) groups.emplace_back();
    return index;
  };

  const bool are_roots = graph_.is_root(nodes_.front());
  std::vector<Trail> trails(are_roots ? 0 : graph_.node_count());
  std::pair<EdgeId, uint32_t> last{kNoEdge, 0};
  for (const NodeId node : are_roots ? std::span<const NodeId>() : paths.order()) {
    const NodeId holder = paths.holder(node);
    Trail& trail = trails[node] = graph_.is_root(holder) ? Trail{holder} : trails[holder];
    if (trail.past_subject) continue;
    const bool in_storage = graph_.has_role(holder, trace::TypeRole::kStorage);
    if (!in_storage) trail.step = paths.edge_to(node);
    if (!is_subject_[node]) continue;
    if (trail.step != last.first) {
      const trace::Edge& step = graph_.edge(trail.step);
      const std::string_view field = trace::before_element(graph_.catalog().text(step.field), step.flags);
      const NodeId owner = in_storage ? graph_.source_of(trail.step) : holder;
      last = {trail.step, group_of({trail.root, graph_.type_id(owner), field})};
    }
    trail = {trail.root, last.second, true};
  }

  for (const NodeId node : nodes_) {
    const Verdict verdict = verdicts.of[node];
    const bool by_path = !are_roots && verdict <= Verdict::kWeaklyHeld && trails[node].past_subject;
    const uint32_t index =
        by_path ? trails[node].step : group_of({are_roots ? node : kNoNode, 0, verdict_name(verdict)});
    HeldAlike& group = groups[index];
    const uint64_t bytes = dominators.retained_bytes[node];
    group.count++;
    if (!is_below_subject_[node]) group.retained_bytes += bytes;
    const auto rank = [&](NodeId one) {
      const bool has_stack = !are_roots && graph_.block(one).stack != 0;
      return std::tuple(has_stack, dominators.retained_bytes[one], -int64_t{paths.depth(one)});
    };
    if (group.example == kNoNode || rank(node) > rank(group.example)) {
      group.example = node;
    }
  }
  std::erase_if(groups, [](const HeldAlike& group) { return group.count == 0; });
  std::stable_sort(groups.begin(), groups.end(),
                   [](const HeldAlike& a, const HeldAlike& b) { return a.retained_bytes > b.retained_bytes; });
  return groups;
}

std::vector<RetainedType> Retention::retained() const {
  absl::flat_hash_map<std::tuple<trace::TypeId, trace::StackId, uint64_t>, Amount> amounts;
  for (NodeId node = 0; node < graph_.block_count(); node++) {
    const trace::Block& block = graph_.block(node);
    if (is_below_subject_[node] && !is_subject_[node])
      amounts[{block.type, block.type == 0 ? block.stack : 0, distinguishing_size(block)}] += {1, block.size};
  }
  std::vector<RetainedType> types;
  types.reserve(amounts.size());
  for (const auto& [key, amount] : amounts)
    types.push_back({std::get<0>(key), std::get<1>(key), amount, std::get<2>(key)});
  std::sort(types.begin(), types.end(), [](const RetainedType& a, const RetainedType& b) {
    return std::tuple(b.blocks.bytes, a.type, a.stack, a.block_size) <
           std::tuple(a.blocks.bytes, b.type, b.stack, b.block_size);
  });
  return types;
}

uint64_t Retention::reached_bytes() const {
  std::vector<bool> reached = is_subject_;
  std::vector<NodeId> queue = nodes_;
  uint64_t bytes = 0;
  graph_.search(queue, [&](NodeId from, const trace::Edge& edge) {
    if (reached[edge.to] || !graph_.keeps_alive(from, edge)) return false;
    reached[edge.to] = true;
    return true;
  });
  for (NodeId node = 0; node < graph_.block_count(); node++) bytes += reached[node] ? graph_.block(node).size : 0;
  return bytes;
}

Amount Retention::own() const {
  Amount own;
  for (const NodeId node : nodes_) own += {1, graph_.is_root(node) ? 0 : graph_.block(node).size};
  return own;
}

}  // namespace heapscope::analysis
