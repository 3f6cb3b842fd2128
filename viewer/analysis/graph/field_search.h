#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "analysis/graph/memory_graph.h"

namespace heapscope::analysis {

struct FieldTargets {
  std::vector<NodeId> nodes;        // in order
  std::vector<std::string> fields;  // that matched, each once: "Store.rows", "main: store"
};

// The blocks that the fields, captures or local variables of this name point at. The name may follow that of its type,
// variable or function, as in "Store.rows", "Store::rows" or "main: store", or end a path, as an owner's name does.
FieldTargets find_field_targets(const MemoryGraph& graph, std::string_view typed);

}  // namespace heapscope::analysis
