#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/graph/memory_graph.h"
#include "trace/reader.h"

namespace heapscope::analysis {

// Nodes of one snapshot that a question is about.
struct Subjects {
  size_t snapshot = 0;
  MemoryGraph graph;
  std::vector<NodeId> nodes;
};

// By TypeId: whether the text names that type.
std::vector<bool> types_named(const trace::Catalog& catalog, std::string_view text);

// Those of the first of `snapshots` that has any: the instances of some types; else the block at an address, written
// as 0x..., or the variables of a name. An empty text stands for all roots.
std::optional<Subjects> find_subjects(const trace::Reader& reader, const std::vector<size_t>& snapshots,
                                      const std::vector<bool>& types, std::string_view text);

// The end of an error about an unknown type: a name that is close, or how to list them.
std::string type_suggestion(const trace::Catalog& catalog, std::string_view typed);

}  // namespace heapscope::analysis
