#include "readers/rust/channels.h"

#include "readers/dwarf/container_shape.h"
#include "readers/rust/members.h"

namespace heapscope::readers::native {
namespace {

// What an AtomicPtr, a NonNull or a plain pointer leads to.
Die target_of(Die pointer) {
  while (pointer.is_record() && !members_of(pointer).empty()) pointer = members_of(pointer).front().die.type();
  return is_pointer(pointer) ? pointee_of(pointer) : Die();
}

std::string_view crate_of(std::string_view type_name) { return type_name.substr(0, type_name.find("::")); }

void describe_as_channel(trace::Type& type) {
  type.is_library = true;
  type.release_advice = "receive the messages that wait in it, or let them hold only a Weak";
}

// Reads the messages of a queue, and then its other members, such as the wakers of those who wait for it.
class QueueShape : public ContainerShape {
 public:
  QueueShape(TypeTable& types, NativeType& queue, const Die& message)
      : ContainerShape(message, types.storage_id(Language::kRust, types.name(queue))),
        members_(make_general_shape(types, queue)),
        crate_(crate_of(types.name(queue))) {}

  void read(Walk& walk, const Place& place) const final {
    if (place.path == 0) return walk.read(place, unnamed_);
    if (place.trust != Trust::kGuess) read_messages(walk, place);
    if (members_) members_->read(walk, place);
    if (place.owner >= walk.heap().blocks().size()) return;
    const trace::TypeId owner = walk.block(place.owner).type;
    trace::Catalog& catalog = walk.heap().catalog();
    if (catalog.types[owner].release_advice.empty() && crate_of(catalog.types[owner].name) == crate_)
      describe_as_channel(catalog.edit_type(owner));
  }

 protected:
  virtual void read_messages(Walk& walk, const Place& place) const = 0;

  void read_slot(Walk& walk, const Place& place, NodeId block, uint64_t address, bool is_full,
                 uint64_t& position) const {
    is_full ? read_run(walk, place, block, address, 1, position++)
            : mark_spare(walk, place, {address, address + element(walk).size});
  }

 private:
  ShapePointer members_;
  std::string crate_;
  Part unnamed_{0, this, "queue"};  // for one that fills its block
};

// Where the messages lie in a block.
struct Slots {
  uint64_t first_message = 0, stride = 0, count = 0;
};

// A list of blocks of slots.
class BlockListShape : public QueueShape {
 public:
  // The standard library's, crossbeam's and concurrent-queue's slots each have a state. Tokio's blocks have a bit for
  // each slot that was written and the position of their first, and the receiver has its own position.
  struct Layout {
    uint64_t head = 0, block_size = 0, next = 0;
    Slots slots;
    uint64_t state = 0;                                // the first slot's, or the bits
    std::optional<std::array<uint64_t, 2>> positions;  // the block's and the receiver's
  };

  BlockListShape(TypeTable& types, NativeType& queue, const Layout& layout)
      : QueueShape(types, queue, first_type_argument(queue.die)), layout_(layout) {}

 private:
  void read_messages(Walk& walk, const Place& place) const override {
    uint64_t link = place.address + layout_.head, position = 0;
    for (NodeId block; (block = walk.unclaimed_block(walk.word(link), layout_.block_size)) != kNoNode;) {
      own(walk, place, link, block);
      const uint64_t address = walk.block(block).address;
      for (uint64_t index = 0; index < layout_.slots.count; ++index) {
        read_slot(walk, place, block, address + layout_.slots.first_message + index * layout_.slots.stride,
                  is_full(walk, place.address, address, index), position);
      }
      link = address + layout_.next;
    }
  }

  bool is_full(Walk& walk, uint64_t queue, uint64_t block, uint64_t index) const {
    constexpr uint64_t kWritten = 1, kRead = 2;
    if (!layout_.positions)
      return (walk.word(block + layout_.state + index * layout_.slots.stride) & (kWritten | kRead)) == kWritten;
    const auto [of_block, of_receiver] = *layout_.positions;
    return (walk.word(block + layout_.state) >> index & 1) != 0 &&
           walk.word(block + of_block) + index >= walk.word(queue + of_receiver);
  }

  Layout layout_;
};

// A ring of slots. Below the number of its lap, a slot's stamp has its index while it is empty, and one more while it
// is full.
class RingShape : public QueueShape {
 public:
  RingShape(TypeTable& types, NativeType& queue, std::array<uint64_t, 4> members, Slots slots, uint64_t stamp)
      : QueueShape(types, queue, first_type_argument(queue.die)), members_(members), slots_(slots), stamp_(stamp) {}

 private:
  void read_messages(Walk& walk, const Place& place) const override {
    const auto [head, one_lap, pointer, length] = members_;
    const uint64_t begin = walk.word(place.address + pointer), count = walk.word(place.address + length);
    const NodeId ring = count <= UINT32_MAX ? walk.unclaimed_block(begin, count * slots_.stride) : kNoNode;
    if (ring == kNoNode) return;
    own(walk, place, place.address + pointer, ring);
    const uint64_t mask = walk.word(place.address + one_lap) - 1, first = walk.word(place.address + head) & mask;
    uint64_t position = 0;
    for (uint64_t step = 0; step < count; ++step) {
      const uint64_t index = (first + step) % count, slot = begin + index * slots_.stride;
      read_slot(walk, place, ring, slot + slots_.first_message, (walk.word(slot + stamp_) & mask) == index + 1,
                position);
    }
  }

  std::array<uint64_t, 4> members_;
  Slots slots_;
  uint64_t stamp_;
};

// That of the futures crate: a node for each message, from the tail on. The first node's is None.
class NodeListShape : public QueueShape {
 public:
  NodeListShape(TypeTable& types, NativeType& queue, uint64_t tail, uint64_t next, const Found& value)
      : QueueShape(types, queue, value.type), tail_(tail), next_(next), value_(value.offset) {}

 private:
  void read_messages(Walk& walk, const Place& place) const override {
    Nodes nodes(*this, walk, value_);
    if (nodes.follow_chain(walk.word(place.address + tail_), 0, next_, walk.heap().blocks().size()) &&
        nodes.read(place, {next_, next_ + kWordSize})) {
      walk.heap().explain(place.address + tail_, kWordSize);
    }
  }

  uint64_t tail_, next_, value_;
};

class ChannelEndShape : public Shape {
 public:
  explicit ChannelEndShape(const Die& counter) : Shape(Strength::kStrong), counter_(counter) {}

  void read(Walk& walk, const Place& place) const override {
    const uint64_t address = walk.word(place.address);
    const Counted* counted = walk.count_checker().find(address);
    if (!counted && place.trust != Trust::kGuess)
      counted = adopt_rust_channel(walk, walk.block_starting_at(address), walk.types().of(counter_));
    counted ? walk.link_counted(place, *counted, Strength::kStrong) : walk.link_raw(place);
  }

 private:
  Die counter_;
};

bool is_channel_counter(const NativeType& type) {
  return type.die.name().starts_with("Counter<") && has_members(type, {"senders", "receivers", "chan"});
}

std::optional<Found> message_in(TypeTable& types, const Die& slot) {
  return types.find_member(slot, {"msg", "value", "task"});
}

ShapePointer make_stateful_list_shape(TypeTable& types, NativeType& queue, const Found& head) {
  const std::optional<Found> pointer = types.find_member(head.type, {"block"});
  const NativeType& block = types.of(pointer ? target_of(pointer->type) : Die());
  if (!has_members(block, {"next", "slots"})) return nullptr;
  const Found slots = *types.find_member(block.die, {"slots"});
  const Die slot = slots.type.type();
  const std::optional<Found> message = message_in(types, slot), state = types.find_member(slot, {"state"});
  if (!message || !state) return nullptr;
  return std::make_unique<BlockListShape>(
      types, queue,
      BlockListShape::Layout{head.offset + pointer->offset,
                             block.size,
                             types.find_member(block.die, {"next"})->offset,
                             {slots.offset + message->offset, types.of(slot).size, element_count(slots.type)},
                             slots.offset + state->offset});
}

// The first block is the oldest that has not been used again yet.
ShapePointer make_tokio_list_shape(TypeTable& types, NativeType& queue) {
  constexpr uint64_t kSlotsInBlock = 32;
  const NativeType& block = types.of(target_of(type_of_member(types, queue.die, "free_head")));
  const auto own = offsets_of(types, queue.die, {"free_head", "index"});
  const auto members = offsets_of(types, block.die, {"next", "values", "ready_slots", "start_index"});
  const uint64_t stride = types.of(first_type_argument(queue.die)).size;
  if (!own || !members || types.of(type_of_member(types, block.die, "values")).size != stride * kSlotsInBlock)
    return nullptr;
  const auto [next, values, ready, start] = *members;
  return std::make_unique<BlockListShape>(
      types, queue,
      BlockListShape::Layout{
          own->front(), block.size, next, {values, stride, kSlotsInBlock}, ready, std::array{start, own->back()}});
}

ShapePointer make_ring_shape(TypeTable& types, NativeType& queue) {
  const Found buffer = *types.find_member(queue.die, {"buffer"});
  const Die slot = pointee_of(type_of_member(types, buffer.type, "data_ptr"));
  const auto own = offsets_of(types, queue.die, {"head", "one_lap"});
  const auto slice = offsets_of(types, buffer.type, {"data_ptr", "length"});
  const std::optional<Found> message = message_in(types, slot), stamp = types.find_member(slot, {"stamp"});
  if (!own || !slice || !message || !stamp) return nullptr;
  return std::make_unique<RingShape>(
      types, queue,
      std::array{own->front(), own->back(), buffer.offset + slice->front(), buffer.offset + slice->back()},
      Slots{message->offset, types.of(slot).size}, stamp->offset);
}

ShapePointer make_node_list_shape(TypeTable& types, NativeType& queue) {
  const Found tail = *types.find_member(queue.die, {"tail"});
  const NativeType& node = types.of(target_of(tail.type));
  if (!has_members(node, {"next", "value"})) return nullptr;
  return std::make_unique<NodeListShape>(types, queue, tail.offset, types.find_member(node.die, {"next"})->offset,
                                         *types.find_member(node.die, {"value"}));
}

}  // namespace

ShapePointer make_rust_channel_shape(TypeTable& types, NativeType& type) {
  if (!type.die.is_record() || !type.die.name().ends_with('>')) return nullptr;
  if (type.size == kWordSize && has_members(type, {"counter"})) {
    const NativeType& counter = types.of(target_of(type.die));
    return is_channel_counter(counter) ? std::make_unique<ChannelEndShape>(counter.die) : nullptr;
  }
  if (has_members(type, {"head", "index", "free_head"})) return make_tokio_list_shape(types, type);
  if (!has_members(type, {"head", "tail"})) return nullptr;
  if (has_members(type, {"buffer", "one_lap"})) return make_ring_shape(types, type);
  if (types.scopes().qualified_name(type.die).starts_with("futures_channel::"))
    return make_node_list_shape(types, type);
  return make_stateful_list_shape(types, type, *types.find_member(type.die, {"head"}));
}

const Counted* adopt_rust_channel(Walk& walk, NodeId node, NativeType& counter) {
  if (node == kNoNode || !is_channel_counter(counter) || !block_fits(walk.block(node), counter.size)) return nullptr;
  TypeTable& types = walk.types();
  const uint64_t address = walk.block(node).address;
  const auto [senders, receivers] = *offsets_of(types, counter.die, {"senders", "receivers"});
  const uint64_t ends = walk.word(address + senders) + walk.word(address + receivers);
  if (ends == 0 || ends > INT32_MAX || walk.heap().is_claimed(node)) return nullptr;
  const Found queue = *types.find_member(counter.die, {"chan"});
  const trace::TypeId id =
      types.id_without_layout(Language::kRust, "channel of " + types.name(types.of(first_type_argument(queue.type))));
  if (walk.heap().catalog().types[id].release_advice.empty()) describe_as_channel(walk.heap().catalog().edit_type(id));
  walk.adopt({node, id, &types.of(queue.type), address + queue.offset}, Trust::kCertain);
  walk.count_checker().add({.control = address, .node = node, .strong = static_cast<uint32_t>(ends), .is_rust = true});
  return walk.count_checker().find(address);
}

}  // namespace heapscope::readers::native
