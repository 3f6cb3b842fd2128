#pragma once

#include <absl/container/flat_hash_map.h>

#include <string_view>
#include <vector>

#include "readers/python/classes.h"

namespace heapscope::readers::python {

struct Object {
  NodeId node = kNoNode;
  uint64_t address = 0;
  uint64_t end = 0;  // of its block
  const Class* its_class = nullptr;

  explicit operator bool() const { return its_class != nullptr; }
  bool is(Kind kind) const { return its_class != nullptr && its_class->kind == kind; }
};

// Which blocks are Python's objects, and the steps by which the readers of all kinds add their references.
class Objects : public Values {
 public:
  Objects(Heap& heap, const Interpreter& interpreter);

  Classes& classes() { return classes_; }
  bool is_finalized() const { return is_finalized_; }

  Object in_block(NodeId node) const;
  Object at(uint64_t address) const;
  uint64_t count_of(const Object& object) const { return word(object.address) & UINT32_MAX; }

  template <typename Visit>
  void for_each(const Visit& visit) const {
    for (NodeId node = 0; node < class_of_block_.size(); ++node) {
      if (class_of_block_[node] != nullptr) visit(in_block(node));
    }
  }

  // Gives the block its type and count. False if it has turned out to be something else.
  bool adopt(const Object& object);

  // Objects whose count has dropped to zero, and that are being freed or wait in a free list for their next use.
  void set_free_objects_apart();

  // Whether the collector learns of a reference in this slot of the object.
  bool is_traced(const Object& object, uint64_t slot) const;

  // The slot holds a counted reference, unless it has been explained. By default the collector follows it.
  void refer(NodeId from, uint64_t slot, trace::StringId field, trace::EdgeFlags flags = trace::kTraced);
  void refer(const Object& from, uint64_t offset, std::string_view field);
  void refer_to_elements(NodeId from, Range slots, trace::EdgeFlags flags = trace::kTraced);

  // The block that the slot points into belongs to the owner. Returns it, unless it has been claimed before.
  NodeId own_storage(NodeId owner, uint64_t slot, std::string_view type, std::string_view field = "");

  // The block, if there is one, has no reference besides those that were added.
  void explain(NodeId node) {
    if (node != kNoNode) heap.explain(heap.blocks()[node].address, heap.blocks()[node].size);
  }

  trace::StringId name(std::string_view text) { return heap.catalog().intern(text); }
  trace::StringId name_of_string(uint64_t string);

 private:
  const Class* class_in(const trace::Block& block);
  bool has_link(uint64_t object) const;
  bool is_count(uint64_t word);

  Classes classes_{*this};
  ElementNames elements_;
  bool is_finalized_;
  uint64_t guard_size_ = 0;  // what PYTHONMALLOC=debug puts before each block's contents
  std::vector<const Class*> class_of_block_;
  std::vector<std::pair<NodeId, const Class*>> dead_objects_;
  absl::flat_hash_map<uint64_t, trace::StringId> names_;
  absl::flat_hash_map<std::string_view, trace::TypeId> storage_types_;
};

}  // namespace heapscope::readers::python
