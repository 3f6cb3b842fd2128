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
  std::vector<std::string> fields;  // that lead to them, if the question named a field: "Store.rows"
};

// By TypeId: whether the text names that type.
std::vector<bool> types_named(const trace::Catalog& catalog, std::string_view text);

// By TypeId: whether it is the storage of a container that has the named type among its arguments.
std::vector<bool> storage_for(const trace::Catalog& catalog, std::string_view text);

// The instances of these types in the first of `snapshots` that has any.
std::optional<Subjects> find_instances(const trace::Reader& reader, const std::vector<size_t>& snapshots,
                                       const std::vector<bool>& types);

// What the text stands for in the first of `snapshots` that has any such thing: the instances of a type, the block at
// an address that is written as 0x..., global variables, what a field or a local variable leads to, or the storage of
// the containers whose elements have that type.
std::optional<Subjects> find_subjects(const trace::Reader& reader, const std::vector<size_t>& snapshots,
                                      std::string_view text);

Subjects all_roots(const trace::Reader& reader, size_t snapshot);  // that have any edge

// The end of an error about an unknown type: a name that is close, or how to list them.
std::string type_suggestion(const trace::Catalog& catalog, std::string_view typed);

}  // namespace heapscope::analysis
