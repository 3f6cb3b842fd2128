#include "analysis/graph/dominator_groups.h"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "support/numbering.h"

namespace heapscope::analysis {
namespace {

// What lies deeper, as along a list whose kinds alternate, only adds to the retained size of the group above.
constexpr uint8_t kDeepestGroup = 32;

std::vector<DominatorGroup> largest_groups(const std::vector<DominatorGroup>& groups, size_t limit) {
  std::vector<uint32_t> order(groups.size());
  std::iota(order.begin(), order.end(), 0);
  const auto kept = order.begin() + std::min(limit, order.size());
  std::partial_sort(order.begin(), kept, order.end(), [&](uint32_t a, uint32_t b) {
    return std::tie(groups[b].retained_bytes, a) < std::tie(groups[a].retained_bytes, b);
  });
  std::vector<uint32_t> new_index(groups.size());
  std::vector<DominatorGroup> largest;
  for (auto index = order.begin(); index != kept && groups[*index].retained_bytes > 0; ++index) {
    new_index[*index] = largest.size();
    DominatorGroup& group = largest.emplace_back(groups[*index]);
    if (group.parent != DominatorGroup::kTop) group.parent = new_index[group.parent];
  }
  return largest;
}

}  // namespace

std::vector<DominatorGroup> group_dominators(Explorer& explorer, size_t limit) {
  const MemoryGraph& graph = explorer.graph();
  const Dominators& dominators = explorer.dominators();
  constexpr uint32_t kTooDeep = DominatorGroup::kTop - 1;
  std::vector<DominatorGroup> groups;
  std::vector<uint8_t> depths;
  std::vector<uint32_t> group_of(graph.node_count());
  Numbering<std::tuple<uint32_t, BlockCategoryId, uint32_t>> known;

  for (const NodeId node : dominators.order) {
    const NodeId parent = dominators.parent[node];
    const uint32_t above = parent == kNoNode ? DominatorGroup::kTop : group_of[parent];
    const uint64_t size = graph.is_root(node) ? 0 : graph.block(node).size;
    if (parent != kNoNode && above != kTooDeep && explorer.kind_of(parent) == explorer.kind_of(node)) {
      group_of[node] = above;
      groups[above].own += {1, size};
      continue;
    }
    if (parent != kNoNode && (above == kTooDeep || depths[above] == kDeepestGroup)) {
      group_of[node] = kTooDeep;
      continue;
    }
    const EdgeId edge = parent != kNoNode ? explorer.edge_between(parent, node) : kNoEdge;
    const uint32_t field = edge != kNoEdge ? explorer.field_class(graph.edge(edge).field) : 0;
    // At the top there is no field, and leaks are kept apart from what several roots share.
    const uint32_t place = parent == kNoNode ? static_cast<uint32_t>(explorer.verdicts().of[node]) : field;
    const auto [index, is_new] = known.insert({above, explorer.kind_of(node), place});
    if (is_new) {
      groups.push_back({above, field, node});
      depths.push_back(parent == kNoNode ? 0 : depths[above] + 1);
    }
    DominatorGroup& group = groups[group_of[node] = index];
    group.own += {1, size};
    group.retained_bytes += dominators.retained_bytes[node];
    if (dominators.retained_bytes[node] > dominators.retained_bytes[group.example]) group.example = node;
  }
  return largest_groups(groups, limit);
}

}  // namespace heapscope::analysis
