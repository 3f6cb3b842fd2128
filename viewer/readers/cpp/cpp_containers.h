#pragma once

#include <optional>

#include "readers/dwarf/type_table.h"

// What other libraries' containers have in common with the standard ones.
namespace heapscope::readers::native {

// Where a container of nodes has its parts.
struct NodeLayout {
  Range anchor;                  // its links to nodes
  uint64_t first = 0;            // the link to the first node or the root
  std::optional<uint64_t> size;  // the count of nodes
  uint64_t links_size = 0;       // at the start of a node
  uint64_t next = 0;             // in a node; in a tree the left child, which the right one follows
  bool is_tree = false;
  std::optional<uint64_t> buckets;
};

ShapePointer make_node_container_shape(TypeTable& types, NativeType& type, const Die& element,
                                       const NodeLayout& layout);

// Its `value_type`, or what its allocator allocates. None if the debug information has neither.
Die value_type_of(TypeTable& types, NativeType& container);

inline trace::TypeId storage_of(TypeTable& types, NativeType& container) {
  return types.storage_id(Language::kCpp, types.name(container));
}

}  // namespace heapscope::readers::native
