#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <string>
#include <vector>

#include "analysis/graph/memory_graph.h"
#include "analysis/replay/sampling.h"
#include "analysis/stacks/calls.h"

// What makes nodes and fields alike, so that a view can show many of them as one row.
namespace heapscope::analysis {

// The blocks of one category: a type, or else a responsible function.
struct BlockCategory {
  uint64_t category = 0;  // a key of GroupBy::kCategory
  Amount total;
};
using BlockCategoryId = uint32_t;

class BlockKinds {
 public:
  BlockKinds(const MemoryGraph& graph, const Calls& calls);

  const std::vector<BlockCategory>& all() const { return kinds_; }  // in no order
  const BlockCategory& operator[](BlockCategoryId kind) const { return kinds_[kind]; }

  // Roots of one name form a category of their own, which is numbered after those in `all`.
  BlockCategoryId of(NodeId node) const {
    return graph_->is_root(node) ? kinds_.size() + graph_->snapshot().root(node).name : kind_of_block_[node];
  }

 private:
  const MemoryGraph* graph_;
  std::vector<BlockCategory> kinds_;
  std::vector<BlockCategoryId> kind_of_block_;
};

// Fields that differ only in their indexes have the same class; 0 is that of edges which have only an offset.
class FieldClasses {
 public:
  explicit FieldClasses(const trace::Catalog& catalog) : catalog_(&catalog), class_of_string_(catalog.strings.size()) {}

  uint32_t of(trace::StringId field);
  const std::string& name(uint32_t field_class) const { return names_[field_class]; }  // "crew[*].boss"

 private:
  const trace::Catalog* catalog_;
  std::vector<uint32_t> class_of_string_;  // 0 while it is not known
  absl::flat_hash_map<std::string, uint32_t> classes_;
  std::vector<std::string> names_{""};
};

}  // namespace heapscope::analysis
