#include "analysis/graph/block_kinds.h"

#include "analysis/events/allocations.h"
#include "analysis/graph/links.h"
#include "support/numbering.h"

namespace heapscope::analysis {

BlockKinds::BlockKinds(const MemoryGraph& graph, const Calls& calls)
    : graph_(&graph), kind_of_block_(graph.block_count()) {
  Numbering<uint64_t> categories;
  for (NodeId node = 0; node < graph.block_count(); ++node) {
    const trace::Block& block = graph.block(node);
    const auto [kind, is_new] = categories.insert(category_key(calls, block.type, block.stack));
    if (is_new) kinds_.push_back({.category = categories.keys().back()});
    kind_of_block_[node] = kind;
    kinds_[kind].total += {1, block.size};
  }
}

uint32_t FieldClasses::of(trace::StringId field) {
  if (field != 0 && class_of_string_[field] == 0) {
    const auto [known, is_new] = classes_.try_emplace(without_indexes(catalog_->text(field)), names_.size());
    if (is_new) names_.push_back(known->first);
    class_of_string_[field] = known->second;
  }
  return class_of_string_[field];
}

}  // namespace heapscope::analysis
