#include "analysis/graph/memory_graph.h"

#include <algorithm>
#include <utility>

#include "names/type_names.h"
#include "support/error.h"

namespace heapscope::analysis {

MemoryGraph::MemoryGraph(const trace::Catalog& catalog, trace::Snapshot snapshot)
    : catalog_(&catalog),
      snapshot_(std::move(snapshot)),
      facts_(node_count()),
      strong_owners_(snapshot_.counts.size()) {
  if (snapshot_.edges.size() >= kNoEdge) throw Error("the snapshot has more than {} edges", kNoEdge - 1);
  if (!snapshot_.counts.empty()) count_index_.assign(node_count(), kNoNode);
  for (NodeId index = 0; index < snapshot_.counts.size(); index++) {
    const trace::Counts& counts = snapshot_.counts[index];
    count_index_[counts.node] = index;
    if (counts.state == trace::ObjectState::kDeinitialised) facts_[counts.node] |= kDeinitialised;
  }
  for (NodeId from = 0; from < node_count(); from++) {
    for (const trace::Edge& edge : edges_of(from)) {
      if (edge.strength == trace::Strength::kWeak && counts(edge.to) == nullptr &&
          has_role(edge.to, trace::TypeRole::kSideTable)) {
        facts_[edge.to] |= kWeaklyKnown;
      }
      if (edge.strength != trace::Strength::kStrong || !may_own(from, edge)) continue;
      if (counts(edge.to) != nullptr) {
        strong_owners_[count_index_[edge.to]]++;
        facts_[edge.to] |= kOwned;
      } else if (edge.to != from) {
        facts_[edge.to] |= kOwned | kExplained;
      }
    }
  }
  // With more strong edges than the count allows, some are stale, and nothing says which.
  for (const trace::Counts& counts : snapshot_.counts) {
    if (counts.state == trace::ObjectState::kLive && counts.strong > 0 && strong_owners(counts.node) == counts.strong) {
      facts_[counts.node] |= kExplained;
    }
  }
}

NodeId MemoryGraph::block_at(uint64_t address) const {
  const std::vector<trace::Block>& blocks = snapshot_.blocks;
  auto block = std::partition_point(blocks.begin(), blocks.end(),
                                    [&](const trace::Block& one) { return one.address <= address; });
  while (block != blocks.begin()) {
    --block;
    if (address - block->address < std::max<uint64_t>(block->size + block->slack, 1)) {
      return static_cast<NodeId>(block - blocks.begin());
    }
    if ((block->flags & trace::kPoolBlock) == 0) break;
  }
  return kNoNode;
}

NodeId MemoryGraph::source_of(EdgeId id) const {
  const std::vector<uint64_t>& first = snapshot_.first_edge;
  return static_cast<NodeId>(std::upper_bound(first.begin(), first.end(), id) - first.begin() - 1);
}

std::string MemoryGraph::name(NodeId node) const {
  if (is_root(node)) return names::without_abi_tags(catalog_->text(snapshot_.root(node).name));
  return type_id(node) != 0 ? type(node).name : fmt::format("{}-byte block", block(node).size);
}

bool MemoryGraph::holds(NodeId from, const trace::Edge& edge) const {
  if (keeps_alive(from, edge) || is_deinitialised(edge.to)) return true;
  // What outlives an object in its block, such as a deleter, may own other blocks.
  if (is_deinitialised(from) && edge.strength != trace::Strength::kWeak && edge.strength != trace::Strength::kUnowned &&
      !is_explained(edge.to)) {
    return true;
  }
  return (counts(edge.to) == nullptr && !has_strong_owner(edge.to)) || has_role(edge.to, trace::TypeRole::kSideTable);
}

}  // namespace heapscope::analysis
