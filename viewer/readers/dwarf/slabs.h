#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <vector>

#include "readers/common/reader.h"
#include "readers/dwarf/type_table.h"

namespace heapscope::readers::native {

// An arena carves many objects out of one block. The first of them starts where the block does, and yet says nothing
// about the rest. This class tells such slabs from single objects and from arrays.
class Slabs {
 public:
  explicit Slabs(Heap& heap) : heap_(heap) {}

  // For a block that starts with the vtable of a class whose size is not known.
  bool is_more_than_one_object(const trace::Block& block) const;

  // Notes that a raw pointer to this type leads into a block which is not a single object of the type.
  void note_pointer(NodeId node, uint64_t address, const NativeType& pointee);

  // A struct with a flexible end fits any block, so in a large one it may be only the first of many.
  static bool may_be_slab(const trace::Block& block);
  bool is_kept_as_bytes(NodeId node) const;  // as an arena keeps its slabs

  // For a block whose size would suit an array of the element: whether something else is known to lie in it.
  bool is_mixed(NodeId node, const NativeType& element) const;

 private:
  struct Pointee {
    const NativeType* type;
    uint64_t offset;
  };

  Heap& heap_;
  absl::flat_hash_map<NodeId, std::vector<Pointee>> pointees_;  // one of each type
};

}  // namespace heapscope::readers::native
