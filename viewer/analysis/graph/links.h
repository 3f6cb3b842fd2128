#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/graph/memory_graph.h"

namespace heapscope::analysis {

// An edge as a person reads it: a container's buffer and nodes are folded into the field that holds them.
struct Link {
  std::string from;   // a type's or a root's name
  std::string field;  // "keeper", "crew[0]", or "+24" where only the offset is known
  std::string to;
  trace::Strength strength = trace::Strength::kUnknown;

  NodeId from_node = kNoNode;
  NodeId to_node = kNoNode;
  trace::TypeId from_type = 0;
  trace::TypeId to_type = 0;
  trace::EdgeFlags flags = 0;         // of all the edges that are folded into it
  bool is_offset = false;             // its field starts with an offset, for want of a name
  trace::TypeId exact_from_type = 0;  // which has its fields
  bool is_from_root = false;
  bool is_from_frame = false;
  bool is_guess = false;            // one of its edges is
  bool is_counted = false;          // one of its edges leads to a block that has a reference count
  bool is_through_library = false;  // a library's private object is folded into it
  std::string_view first_field;     // its first edge's, up to any index; the text is the catalog's
  uint64_t repeats = 1;             // this link stands for so many like ones, as along a list or a long ring
  uint64_t skipped = 0;             // edges of a very long path that were left out before this link

  // The same for links that differ only in their nodes and indexes.
  std::string shape() const;
};

// Whether a path that enters a block by one edge and leaves it by the next shows it as part of the field before: it is
// storage, a side table, a library's private object, or itself a plain container or array. A block that is reached by a
// guess is always shown.
bool is_folded(const MemoryGraph& graph, const trace::Edge& before, const trace::Edge& next);

// The edge's field, else its offset; empty where that would say nothing.
std::string field_or_offset(const MemoryGraph& graph, NodeId from, const trace::Edge& edge);

// `edges` follow each other. A run of links that repeats many times is kept once, with `repeats`.
std::vector<Link> describe_path(const MemoryGraph& graph, std::span<const EdgeId> edges);

// The variable that a closure captures along this link, if it has a name. A closure that lies inside its owner is no
// block of its own, and shows in the owner's field: "on_click captures self".
std::string_view captured_name(const trace::Catalog& catalog, const Link& link);

// The field of its source that a link starts in, or null: "crew[0]" and "crew.inner" start in `crew`.
const trace::Field* first_field(const trace::Catalog& catalog, const Link& link);

// "crew" and "[3]" give "crew[3]"; "crew[3]" and "boss" give "crew[3].boss".
std::string join_fields(std::string_view outer, std::string_view inner);

// "Ship" and "crew" give "Ship.crew", but a function and its variable give "main: ship".
std::string join_to_source(std::string_view source, std::string_view field, bool is_frame);

// "crew[3].boss" gives "crew[*].boss": the name that all elements of a container share.
std::string without_indexes(std::string_view field);

// "strong", "weak", "unowned", "raw" or "unknown"; "none" for a field that holds no reference.
std::string_view strength_name(trace::Strength strength);

}  // namespace heapscope::analysis
