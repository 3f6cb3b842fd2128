#pragma once

#include <optional>
#include <vector>

#include "readers/dwarf/container_shape.h"

namespace heapscope::readers::native {

// A hash table with open addressing: an array of slots, of which the full ones have an element or a pointer to its
// node.
class OpenTableShape : public ContainerShape {
 public:
  // `value_in_node` is the element's offset, if there are nodes.
  OpenTableShape(const Die& element, trace::TypeId storage, std::optional<uint64_t> value_in_node)
      : ContainerShape(element, storage), value_in_node_(value_in_node) {}

  void read(Walk& walk, const Place& place) const final;

 protected:
  struct Slots {
    uint64_t first = 0;
    uint64_t count = 0;
    Range pointers;  // the table's words that point into the slots' block; empty if the slots lie in the table itself
  };

  virtual Slots slots_of(Walk& walk, uint64_t table) const = 0;

  // Called only if the slots are there. Empty if the table is not consistent.
  virtual std::vector<bool> full_slots(Walk& walk, uint64_t table, const Slots& slots) const = 0;

  uint64_t stride(Walk& walk) const { return value_in_node_ ? kWordSize : element(walk).size; }

 private:
  NodeId block_of(Walk& walk, const Slots& slots) const;
  void read_node(Walk& walk, const Place& place, uint64_t slot, uint64_t index) const;

  std::optional<uint64_t> value_in_node_;
};

}  // namespace heapscope::readers::native
