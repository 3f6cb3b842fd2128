#include "readers/dwarf/container_shape.h"
#include "readers/dwarf/standard_library.h"
#include "readers/dwarf/unknown_layout.h"
#include "readers/rust/channels.h"
#include "readers/rust/members.h"

namespace heapscope::readers::native {
namespace {

// Vec and String, and VecDeque, whose elements begin at `head` and wrap around.
class VecShape : public ContainerShape {
 public:
  VecShape(const Die& element, trace::TypeId storage, std::array<uint64_t, 3> offsets, std::optional<uint64_t> head)
      : ContainerShape(element, storage),
        pointer_(offsets[0]),
        capacity_(offsets[1]),
        length_(offsets[2]),
        head_(head) {}

  void read(Walk& walk, const Place& place) const override {
    uint64_t slot = place.address + pointer_;
    uint64_t capacity = walk.word(place.address + capacity_);
    uint64_t length = walk.word(place.address + length_);
    uint64_t head = head_ ? walk.word(place.address + *head_) : 0;
    if (head == 0) return read_buffer(walk, place, slot, length, capacity);

    uint64_t stride = element(walk).size;
    uint64_t begin = walk.word(slot);
    NodeId buffer = walk.unclaimed_block(begin, capacity * stride);
    if (buffer == kNoNode || capacity > walk.block(buffer).size || length > capacity || head >= capacity) return;
    own(walk, place, slot, buffer);
    uint64_t before_wrap = std::min(length, capacity - head);
    read_run(walk, place, buffer, begin + head * stride, before_wrap, 0);
    read_run(walk, place, buffer, begin, length - before_wrap, before_wrap);
    mark_spare(walk, place, {begin + (length - before_wrap) * stride, begin + head * stride});
    mark_spare(walk, place, {begin + (head + before_wrap) * stride, begin + capacity * stride});
  }

  Evidence weigh(Walk& walk, uint64_t address) const override {
    const uint64_t capacity = walk.word(address + capacity_), stride = element(walk).size;
    if (stride == 0) return 0;
    if (walk.word(address + length_) > capacity) return kContradiction;
    if (capacity == 0)
      return walk.word(address + pointer_) == walk.types().alignment(element(walk)) ? 1 : kContradiction;
    const NodeId buffer = walk.block_starting_at(walk.word(address + pointer_), capacity);
    return buffer != kNoNode && block_fits(walk.block(buffer), capacity * stride) ? 1 : kContradiction;
  }

 private:
  uint64_t pointer_;
  uint64_t capacity_;
  uint64_t length_;
  std::optional<uint64_t> head_;
};

// hashbrown's table. It points at one control byte for each bucket, with the top bit clear where the bucket is full.
// The buckets lie before those bytes, in reverse.
class HashTableShape : public ContainerShape {
 public:
  HashTableShape(const Die& element, trace::TypeId storage, std::array<uint64_t, 3> offsets)
      : ContainerShape(element, storage), control_(offsets[0]), mask_(offsets[1]), items_(offsets[2]) {}

  void read(Walk& walk, const Place& place) const override {
    uint64_t control = walk.word(place.address + control_);
    uint64_t buckets = walk.word(place.address + mask_) + 1;
    uint64_t stride = element(walk).size;
    NodeId table = walk.heap().block_at(control);
    if (table == kNoNode || walk.heap().is_claimed(table)) return;
    const trace::Block& block = walk.block(table);
    constexpr uint64_t kGroupSize = 16;
    if (buckets > block.size ||
        round_up(buckets * stride, std::max(kGroupSize, walk.types().alignment(element(walk)))) !=
            control - block.address)
      return;

    std::vector<int8_t> states(buckets);
    if (!walk.heap().read(control, std::as_writable_bytes(std::span(states)))) return;
    uint64_t full = std::count_if(states.begin(), states.end(), [](int8_t state) { return state >= 0; });
    if (full != walk.word(place.address + items_)) return;

    own(walk, place, place.address + control_, table);
    uint64_t position = 0;
    for (uint64_t index = 0; index < buckets; ++index) {
      uint64_t bucket = control - (index + 1) * stride;
      states[index] >= 0 ? read_run(walk, place, table, bucket, 1, position++)
                         : mark_spare(walk, place, {bucket, bucket + stride});
    }
  }

 private:
  uint64_t control_;
  uint64_t mask_;
  uint64_t items_;
};

class LinkedListShape : public ContainerShape {
 public:
  LinkedListShape(const Die& element, trace::TypeId storage, std::array<uint64_t, 3> list, std::array<uint64_t, 3> node)
      : ContainerShape(element, storage), list_(list), node_(node) {}

  void read(Walk& walk, const Place& place) const override {
    auto [head, tail, length] = list_;
    auto [next, previous, value] = node_;
    uint64_t count = walk.word(place.address + length);
    Nodes nodes(*this, walk, value);
    if (!nodes.follow_chain(walk.word(place.address + head), 0, next, count) || nodes.size() != count) return;
    if (!nodes.read(place, {std::min(next, previous), std::max(next, previous) + kWordSize})) return;
    walk.heap().explain(place.address + head, kWordSize);
    walk.heap().explain(place.address + tail, kWordSize);
  }

 private:
  std::array<uint64_t, 3> list_;
  std::array<uint64_t, 3> node_;
};

// A leaf has arrays of keys and values. An inner node is a leaf followed by one more child than it has keys.
class BTreeShape : public Shape {
 public:
  BTreeShape(const Die& leaf, std::array<uint64_t, 3> map) : Shape(Strength::kStrong), leaf_(leaf), map_(map) {}

  void read(Walk& walk, const Place& place) const override {
    auto [root, height, length] = map_;
    if (walk.word(place.address + root) == 0 || !learn_leaf(walk.types())) return;
    auto [parent, used, keys, values] = *offsets_;
    uint64_t leaf_size = walk.types().of(leaf_).size;

    std::vector<std::pair<NodeId, uint64_t>> nodes;  // with their heights
    auto add = [&](uint64_t address, uint64_t level) {
      nodes.emplace_back(
          walk.unclaimed_block(address, level == 0 ? leaf_size
                                                   : round_up(leaf_size + (kCapacity + 1) * kWordSize,
                                                              walk.types().alignment(walk.types().of(leaf_)))),
          level);
    };
    add(walk.word(place.address + root), walk.word(place.address + height));
    uint64_t total = 0;
    for (size_t index = 0; index < nodes.size(); ++index) {
      auto [node, level] = nodes[index];
      if (node == kNoNode || nodes.size() > walk.heap().blocks().size()) return;
      uint64_t address = walk.block(node).address;
      uint64_t count = walk.number(address + used, 2);
      if (count > kCapacity) return;
      total += count;
      for (uint64_t child = 0; level > 0 && child <= count; ++child)
        add(walk.word(address + leaf_size + child * kWordSize), level - 1);
    }
    if (total != walk.word(place.address + length)) return;

    walk.heap().explain(place.address + root, kWordSize);
    uint64_t position = 0;
    for (auto [node, level] : nodes) {
      const trace::Block& block = walk.block(node);
      uint64_t count = walk.number(block.address + used, 2);
      walk.own_storage(place, 0, node, storage_);
      walk.heap().explain(block.address + parent, kWordSize);
      walk.heap().explain(block.address + leaf_size, block.size - leaf_size);
      for (auto [type, offset] : {std::pair(key_, keys), std::pair(value_, values)}) {
        uint64_t begin = block.address + offset;
        walk.read_elements_later({node, begin, 0, place.trust}, *type, count, position);
        walk.mark_unused(place.trust, {begin + count * type->size, begin + kCapacity * type->size});
      }
      position += count;
    }
  }

 private:
  static constexpr uint64_t kCapacity = 11;

  // The layout is learned only when a map is read, because the value's type may hold this map.
  bool learn_leaf(TypeTable& types) const {
    if (key_) return offsets_.has_value();
    NativeType& leaf = types.of(leaf_);
    key_ = &types.of(type_argument(leaf.die, "K"));
    value_ = &types.of(type_argument(leaf.die, "V"));
    storage_ = rust_node_id(types, leaf);
    std::optional<Found> keys = types.find_member(leaf.die, {"keys"});
    if (keys && element_count(without_aliases(keys->type)) == kCapacity)
      offsets_ = offsets_of(types, leaf.die, {"parent", "len", "keys", "vals"});
    return offsets_.has_value();
  }

  Die leaf_;
  std::array<uint64_t, 3> map_;
  mutable NativeType* key_ = nullptr;
  mutable NativeType* value_ = nullptr;
  mutable trace::TypeId storage_ = 0;
  mutable std::optional<std::array<uint64_t, 4>> offsets_;
};

Die first_pointee(TypeTable& types, const Die& type) {
  std::optional<Found> pointer = types.find_member(type, {"pointer"});
  return pointer ? pointee_of(pointer->type) : Die();
}

trace::TypeId named_storage(TypeTable& types, NativeType& container) {
  return types.storage_id(Language::kRust, types.name(container));
}

}  // namespace

ShapePointer make_rust_container_shape(TypeTable& types, NativeType& type) {
  if (ShapePointer channel = make_rust_channel_shape(types, type)) return channel;
  const std::string& name = type.library_name;
  if (name.empty()) return nullptr;
  Die element = first_type_argument(type.die);
  if (name == "alloc::vec::Vec" || name == "alloc::string::String" ||
      name == "alloc::collections::vec_deque::VecDeque") {
    if (std::optional<Found> bytes = types.find_member(type.die, {"vec"}))
      element = first_type_argument(types.of(bytes->type).die);
    std::optional<Found> head = types.find_member(type.die, {"head"});
    auto offsets = offsets_of(types, type.die, {"pointer", "cap", "len"});
    if (!offsets || !element) return make_unknown_layout_shape(types, type);
    return std::make_unique<VecShape>(element, named_storage(types, type), *offsets,
                                      head ? std::optional(head->offset) : std::nullopt);
  }
  if (name == "hashbrown::raw::RawTable") {
    auto offsets = offsets_of(types, type.die, {"ctrl", "bucket_mask", "items"});
    if (!offsets || !element) return make_unknown_layout_shape(types, type);
    return std::make_unique<HashTableShape>(element, rust_table_id(types, types.of(element)), *offsets);
  }
  if (name == "alloc::collections::linked_list::LinkedList") {
    auto list = offsets_of(types, type.die, {"head", "tail", "len"});
    auto node = offsets_of(types, first_pointee(types, type.die), {"next", "prev", "element"});
    return list && node ? std::make_unique<LinkedListShape>(element, named_storage(types, type), *list, *node)
                        : make_unknown_layout_shape(types, type);
  }
  if (name == "alloc::collections::btree::map::BTreeMap") {
    auto map = offsets_of(types, type.die, {"node", "height", "length"});
    return map ? std::make_unique<BTreeShape>(first_pointee(types, type.die), *map)
               : make_unknown_layout_shape(types, type);
  }
  return nullptr;
}

}  // namespace heapscope::readers::native
