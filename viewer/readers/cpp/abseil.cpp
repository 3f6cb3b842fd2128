#include <algorithm>

#include "readers/cpp/cpp_containers.h"
#include "readers/cpp/cpp_wrappers.h"
#include "readers/cpp/libraries.h"
#include "readers/cpp/open_table_shape.h"
#include "readers/cpp/small_vector_shape.h"
#include "readers/dwarf/unknown_layout.h"

// The layouts are those of absl/container/internal, in the releases from 2022 to 2024.
namespace heapscope::readers::native {
namespace {

// One block has a control byte for each slot, whose top bit is clear if that is full, then a byte of ones, then the
// slots.
class SwissTableShape : public OpenTableShape {
 public:
  struct Layout {
    uint64_t control;  // the pointer to the slots follows
    uint64_t capacity;
    std::optional<uint64_t> size_if_small;  // from 2024 on, a single small slot takes the place of those two pointers
  };

  SwissTableShape(const Die& element, trace::TypeId storage, bool has_nodes, const Layout& layout)
      : OpenTableShape(element, storage, has_nodes ? std::optional<uint64_t>(0) : std::nullopt), layout_(layout) {}

 private:
  Slots slots_of(Walk& walk, uint64_t table) const override {
    const uint64_t capacity = walk.word(table + layout_.capacity);
    const Range pointers = {table + layout_.control, table + layout_.control + 2 * kWordSize};
    if (layout_.size_if_small && capacity == 1 && stride(walk) <= pointers.size() &&
        walk.types().alignment(element(walk)) <= kWordSize)
      return {pointers.begin, 1};
    return {walk.word(pointers.begin + kWordSize), capacity, pointers};
  }

  std::vector<bool> full_slots(Walk& walk, uint64_t table, const Slots& slots) const override {
    if (slots.pointers.size() == 0) return {walk.word(table + *layout_.size_if_small) != 0};
    std::vector<int8_t> control(slots.count + 1);
    if (!walk.heap().read(walk.word(slots.pointers.begin), std::as_writable_bytes(std::span(control))) ||
        control.back() != -1)
      return {};
    std::vector<bool> is_full(slots.count);
    std::transform(control.begin(), control.end() - 1, is_full.begin(), [](int8_t byte) { return byte >= 0; });
    return is_full;
  }

  Layout layout_;
};

ShapePointer make_swiss_table_shape(TypeTable& types, NativeType& type) {
  const Die element = value_type_of(types, type);
  const std::optional<uint64_t> control = types.offset_of(type.die, {"ctrl_", "control_", "heap_or_soo_"});
  const std::optional<uint64_t> capacity = types.offset_of(type.die, {"capacity_"});
  const std::optional<Found> size = types.find_member(type.die, {"size_"});
  const bool may_be_small = types.offset_of(type.die, {"heap_or_soo_"}).has_value();
  if (!element || !control || !capacity || (may_be_small && (!size || types.of(size->type).die.is_record())))
    return make_unknown_layout_shape(types, type);
  return std::make_unique<SwissTableShape>(
      element, storage_of(types, type), type.library_name.starts_with("absl::node_"),
      SwissTableShape::Layout{*control, *capacity, may_be_small ? std::optional(size->offset) : std::nullopt});
}

// A node has its parent, then a byte each for its position, its first slot, the end of those in use and its capacity,
// then the slots. An inner node gives its capacity as 0, and has the pointers to its children after the slots.
class BtreeShape : public ContainerShape {
 public:
  BtreeShape(const Die& element, trace::TypeId storage, Range links, uint64_t size)
      : ContainerShape(element, storage), links_(links), size_(size) {}

  void read(Walk& walk, const Place& place) const override {
    const uint64_t stride = element(walk).size;
    const uint64_t size = walk.word(place.address + size_);
    if (stride == 0 || size == 0) return;
    std::vector<Node> nodes;
    std::vector<Run> runs;
    uint64_t left = size;
    if (!collect(walk, walk.word(place.address + links_.begin), 0, left, nodes, runs) || left != 0) return;

    walk.heap().explain(place.address + links_.begin, links_.size());
    for (const Node& node : nodes) {
      const trace::Block& block = walk.block(node.block);
      own(walk, place, 0, node.block);
      walk.heap().explain(block.address, kWordSize);
      walk.heap().explain(node.children.begin, node.children.size());
      mark_spare(walk, place, node.spare);
    }
    uint64_t index = 0;
    for (const Run& run : runs)
      read_run(walk, place, run.block, run.begin, run.count, std::exchange(index, index + run.count));
  }

 private:
  struct Node {
    NodeId block;
    Range spare;
    Range children;
  };
  struct Run {
    NodeId block;
    uint64_t begin;
    uint64_t count;
  };

  // In the container's order. `left` counts the elements down.
  bool collect(Walk& walk, uint64_t address, int depth, uint64_t& left, std::vector<Node>& nodes,
               std::vector<Run>& runs) const {
    constexpr int kDeepest = 32;
    constexpr uint64_t kHeaderSize = kWordSize + 4, kNodeSize = 256, kFewestSlots = 4;
    const uint64_t stride = element(walk).size;
    const uint64_t offset = round_up(kHeaderSize, walk.types().alignment(element(walk)));
    const uint64_t count = walk.number(address + kWordSize + 2, 1),
                   leaf_capacity = walk.number(address + kWordSize + 3, 1);
    const bool is_leaf = leaf_capacity != 0;
    const uint64_t capacity =
        is_leaf ? leaf_capacity : std::max(kFewestSlots, (kNodeSize - std::min(offset, kNodeSize)) / stride);
    const uint64_t slots = address + offset, children = round_up(slots + capacity * stride, kWordSize);
    const uint64_t end = is_leaf ? children : children + (capacity + 1) * kWordSize;
    const NodeId block = walk.unclaimed_block(address, end - address);
    if (block == kNoNode || count == 0 || count > std::min(capacity, left) || depth > kDeepest ||
        nodes.size() == walk.heap().blocks().size())
      return false;

    left -= count;
    nodes.push_back({block, {slots + count * stride, children}, {children, end}});
    if (is_leaf) runs.push_back({block, slots, count});
    for (uint64_t index = 0; !is_leaf && index <= count; ++index) {
      if (!collect(walk, walk.word(children + index * kWordSize), depth + 1, left, nodes, runs)) return false;
      if (index < count) runs.push_back({block, slots + index * stride, 1});
    }
    return true;
  }

  Range links_;  // to the root first
  uint64_t size_;
};

ShapePointer make_btree_shape(TypeTable& types, NativeType& type) {
  const Die element = value_type_of(types, type);
  const std::optional<uint64_t> root = types.offset_of(type.die, {"root_"}),
                                size = types.offset_of(type.die, {"size_"});
  if (!element || !root || !size || *size < *root) return make_unknown_layout_shape(types, type);
  // A comparator or an allocator that has state lies between the links, and stays scanned.
  const Range links = {*root, *size - *root == 2 * kWordSize ? *size : *root + kWordSize};
  return std::make_unique<BtreeShape>(element, storage_of(types, type), links, *size);
}

ShapePointer make_inlined_vector_shape(TypeTable& types, NativeType& type) {
  const std::optional<Found> metadata = types.find_member(type.die, {"metadata_"}),
                             data = types.find_member(type.die, {"data_"});
  const std::optional<Found> pointer = types.find_member(type.die, {"allocated_data"}),
                             capacity = types.find_member(type.die, {"allocated_capacity"});
  if (!metadata || !data || !pointer || !capacity) return make_unknown_layout_shape(types, type);
  const uint64_t end = range_of(types, *metadata).end;  // the size follows the allocator
  return make_small_vector_shape(
      types, type, pointee_of(pointer->type),
      {{end - kWordSize, end}, pointer->offset, range_of(types, *capacity), range_of(types, *data), true});
}

ShapePointer make_abseil_optional_shape(TypeTable& types, NativeType& type) {
  return make_flagged_value_shape(types, type, types.find_member(type.die, {"engaged_"}),
                                  types.find_member(type.die, {"data_"}));
}

}  // namespace

LibraryTypes abseil_types() {
  static constexpr LibraryType kTypes[] = {
      {"absl::flat_hash_map", make_swiss_table_shape},
      {"absl::flat_hash_set", make_swiss_table_shape},
      {"absl::node_hash_map", make_swiss_table_shape},
      {"absl::node_hash_set", make_swiss_table_shape},
      {"absl::btree_map", make_btree_shape},
      {"absl::btree_multimap", make_btree_shape},
      {"absl::btree_set", make_btree_shape},
      {"absl::btree_multiset", make_btree_shape},
      {"absl::InlinedVector", make_inlined_vector_shape},
      {"absl::optional", make_abseil_optional_shape},
      {"absl::AnyInvocable"},
  };
  return kTypes;
}

}  // namespace heapscope::readers::native
