#pragma once

#include <vector>

#include <map>

#include "readers/dwarf/node_links.h"
#include "readers/dwarf/walk.h"

namespace heapscope::readers::native {

// A container whose elements lie in blocks of their own. Every such block hangs directly from the container's holder,
// whatever links there are between them. With an allocator that cuts them from larger blocks, nothing is read.
class ContainerShape : public Shape {
 public:
  // The element's type is looked at only when a container is read, because it may hold such a container itself.
  ContainerShape(const Die& element, trace::TypeId storage)
      : Shape(Strength::kStrong), element_(element), storage_(storage) {}

 protected:
  NativeType& element(Walk& walk) const {
    if (!element_type_) element_type_ = &walk.types().of(element_);
    return *element_type_;
  }
  void own(Walk& walk, const Place& place, uint64_t slot, NodeId storage) const {
    walk.own_storage(place, slot, storage, storage_);
  }

  // The `count` elements from `begin` on live in a buffer, and have the indexes from `first` on.
  void read_run(Walk& walk, const Place& place, NodeId buffer, uint64_t begin, uint64_t count, uint64_t first) const;
  // For an element that lies in the container itself.
  void read_inline(Walk& walk, const Place& place, uint64_t address, uint64_t index) const;
  // Spare room for numbers stays scanned, because programs build their own objects there.
  void mark_spare(Walk& walk, const Place& place, Range range) const;
  void read_buffer(Walk& walk, const Place& place, uint64_t slot, uint64_t count, uint64_t capacity) const;

  // The nodes of one element each that a container's links lead to, in the container's order.
  class Nodes {
   public:
    Nodes(const ContainerShape& shape, Walk& walk, uint64_t value_offset)
        : shape_(shape), walk_(walk), value_offset_(value_offset) {}

    // These return false if there are more than `limit`, and may if a link leads elsewhere.
    bool follow_chain(uint64_t first, uint64_t end, uint64_t next_offset, uint64_t limit);  // up to `end` or null
    bool follow_tree(uint64_t root, uint64_t left_offset, uint64_t limit);  // the right link follows the left one
    size_t size() const { return nodes_.size(); }

    // Takes the nodes as the container's, unless one of them cannot be such a node. Their links lie in `links`.
    bool read(const Place& place, Range links);

   private:
    struct Node {
      uint64_t address;
      uint32_t index;
      NodeId block = kNoNode;
    };

    bool add(uint64_t address);
    uint64_t link_of(uint64_t address, uint64_t offset);
    NodeId block_of(uint64_t address) const;

    const ContainerShape& shape_;
    Walk& walk_;
    uint64_t value_offset_;
    std::vector<Node> nodes_;
    std::map<uint64_t, NodeLinks> links_;  // by offset, once the container has proved large
  };

 private:
  Die element_;
  mutable NativeType* element_type_ = nullptr;
  trace::TypeId storage_;
};

}  // namespace heapscope::readers::native
