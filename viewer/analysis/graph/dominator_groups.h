#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "analysis/graph/explorer.h"

namespace heapscope::analysis {

// Nodes of one kind that hang from the same group of the dominator tree, by the same field. A list or tree of one
// kind is a single group.
struct DominatorGroup {
  static constexpr uint32_t kTop = UINT32_MAX;

  uint32_t parent = kTop;
  uint32_t field_class = 0;
  NodeId example = kNoNode;  // the one that retains the most
  Amount own;
  uint64_t retained_bytes = 0;
};

// The `limit` groups that retain the most, in that order, which puts each after its parent.
std::vector<DominatorGroup> group_dominators(Explorer& explorer, size_t limit);

}  // namespace heapscope::analysis
