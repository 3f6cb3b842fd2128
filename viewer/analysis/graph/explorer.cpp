#include "analysis/graph/explorer.h"

#include <algorithm>
#include <numeric>
#include <tuple>
#include <utility>

#include "support/numbering.h"

namespace heapscope::analysis {
namespace {

// Keeps `best` sorted and no longer than `limit`.
template <typename Item, typename Precedes>
void keep_among_best(std::vector<Item>& best, const Item& item, size_t limit, Precedes precedes) {
  if (best.size() == limit) {
    if (!precedes(item, best.back())) return;
    best.pop_back();
  }
  best.insert(std::upper_bound(best.begin(), best.end(), item, precedes), item);
}

}  // namespace

class Explorer::Bundler {
 public:
  Bundler(Explorer& explorer, NodeId node, size_t examples) : explorer_(explorer), node_(node), examples_(examples) {}

  void add(const Reference& reference) {
    const trace::Edge& edge = explorer_.graph_.edge(reference.edge);
    const NodeId far = far_end(reference);
    const uint32_t field = explorer_.fields_.of(edge.field);
    const Key key(explorer_.kinds_.of(far), field, edge.strength);
    if (bundles_.empty() || key != latest_key_) {
      const auto [index, is_new] = index_.insert(key);
      if (is_new) bundles_.push_back({explorer_.fields_.name(field), edge.strength});
      latest_key_ = key;
      latest_ = index;
    }
    Bundle& bundle = bundles_[latest_];
    const Dominators& dominators = explorer_.dominators();
    const uint64_t size = explorer_.graph_.is_root(far) ? 0 : explorer_.graph_.block(far).size;
    bundle.total += {1, dominators.parent[far] == node_ ? dominators.retained_bytes[far] : size};
    const auto standing = [&](const Reference& of) {
      return std::pair(of.edge == explorer_.paths().edge_to(node_), dominators.retained_bytes[far_end(of)]);
    };
    keep_among_best(bundle.examples, reference, examples_, [&](auto& a, auto& b) { return standing(a) > standing(b); });
  }

  std::vector<Bundle> take() {
    const auto standing = [&](const Bundle& bundle) {
      const auto [from, edge] = bundle.examples[0];
      return std::tuple(edge == explorer_.paths().edge_to(node_),
                        explorer_.graph_.keeps_alive(from, explorer_.graph_.edge(edge)),
                        bundle.strength != trace::Strength::kUnknown, bundle.total.bytes);
    };
    std::stable_sort(bundles_.begin(), bundles_.end(), [&](auto& a, auto& b) { return standing(a) > standing(b); });
    return std::move(bundles_);
  }

 private:
  using Key = std::tuple<BlockCategoryId, uint32_t, trace::Strength>;

  NodeId far_end(const Reference& reference) const {
    return reference.from == node_ ? explorer_.graph_.edge(reference.edge).to : reference.from;
  }

  Explorer& explorer_;
  NodeId node_;
  size_t examples_;
  Numbering<Key> index_;
  Key latest_key_;
  size_t latest_ = 0;
  std::vector<Bundle> bundles_;
};

Explorer::Explorer(JudgedSnapshot judged, const Calls& calls)
    : graph_(std::move(judged.graph)),
      kinds_(graph_, calls),
      fields_(graph_.catalog()),
      ownership_(find_ownership(graph_, [&] {
        index_holders();
        advisor_.learn(graph_, judged.verdicts);
        return std::move(judged.verdicts);
      })) {}

void Explorer::index_holders() {
  first_holder_.resize(graph_.node_count() + 1);
  for (const trace::Edge& edge : graph_.snapshot().edges) ++first_holder_[edge.to];
  std::partial_sum(first_holder_.begin(), first_holder_.end(), first_holder_.begin());
  holders_.resize(graph_.snapshot().edges.size());
  for (auto id = static_cast<EdgeId>(holders_.size()); id-- > 0;) holders_[--first_holder_[graph_.edge(id).to]] = id;
}

std::vector<std::vector<NodeId>> Explorer::instances(size_t limit, bool leaked,
                                                     std::optional<BlockCategoryId> only) const {
  const std::vector<uint64_t>& retained = dominators().retained_bytes;
  const auto retains_more = [&](NodeId a, NodeId b) { return std::tie(retained[b], a) < std::tie(retained[a], b); };
  // A list is trimmed each time that it has doubled. After that, a new entry has to beat its last one.
  std::vector<std::vector<NodeId>> lists(kinds_.all().size());
  std::vector<uint64_t> least(kinds_.all().size());
  for (NodeId node = 0; node < graph_.block_count(); ++node) {
    const BlockCategoryId kind = kinds_.of(node);
    if (only.value_or(kind) != kind || retained[node] < least[kind] || (leaked && !is_leak(verdicts().of[node])))
      continue;
    std::vector<NodeId>& list = lists[kind];
    list.push_back(node);
    if (list.size() < 2 * limit) continue;
    std::nth_element(list.begin(), list.begin() + limit - 1, list.end(), retains_more);
    list.resize(limit);
    least[kind] = retained[list.back()] + 1;
  }
  for (std::vector<NodeId>& list : lists) {
    std::sort(list.begin(), list.end(), retains_more);
    list.resize(std::min(list.size(), limit));
  }
  return lists;
}

std::vector<Bundle> Explorer::holders(NodeId node, size_t examples) {
  Bundler bundler(*this, node, examples);
  for (uint32_t at = first_holder_[node]; at < first_holder_[node + 1]; ++at) {
    if (const NodeId from = graph_.source_of(holders_[at]); from != node) bundler.add({from, holders_[at]});
  }
  return bundler.take();
}

std::vector<Bundle> Explorer::held(NodeId node, size_t examples) {
  Bundler bundler(*this, node, examples);
  for (const trace::Edge& edge : graph_.edges_of(node)) {
    // A word that points into its own block is nearly always a short string or an empty list.
    if (edge.to != node || edge.strength == trace::Strength::kStrong) bundler.add({node, graph_.id_of(edge)});
  }
  return bundler.take();
}

ShortPath Explorer::path_to(NodeId node, size_t steps) const {
  const uint64_t length = paths().depth(node);
  if (length == 0) return {};
  const EdgeId first = paths().first_edge_to(node);
  ShortPath path{.skipped = length - std::min<uint64_t>(length, steps)};
  for (; path.steps.size() < length - path.skipped; node = paths().holder(node)) {
    path.steps.push_back({paths().holder(node), paths().edge_to(node)});
  }
  std::reverse(path.steps.begin(), path.steps.end());
  path.steps[0] = {graph_.source_of(first), first};
  return path;
}

}  // namespace heapscope::analysis
