#include "readers/gobject/mini_objects.h"

#include <algorithm>
#include <bit>
#include <vector>

namespace heapscope::readers::gobject {
namespace {

// As in gstminiobject.h.
struct MiniObjectRecord {
  static constexpr uint32_t kHasPrivateData = 3;  // else the pointer is null or its one parent
  uint64_t type;
  uint32_t ref_count, lock_state, flags;
  uint64_t copy, dispose, free;
  uint32_t private_state;
  uint64_t private_pointer;
};
constexpr uint64_t kParentsOffset = 16;  // in the private data

struct OwningField {
  std::string_view type, name;
  uint64_t offset;
};
constexpr OwningField kOwningFields[] = {{"GstSample", "buffer", 64},       {"GstSample", "caps", 72},
                                         {"GstSample", "buffer_list", 208}, {"GstBuffer", "pool", 64},
                                         {"GstMemory", "allocator", 64},    {"GstMemory", "parent", 72},
                                         {"GstMessage", "src", 80}};

// One array of a GstAtomicQueue. Its positions only grow.
struct AtomicQueueArray {
  uint32_t mask;
  uint64_t slots;
  uint32_t head, written, readable;
  uint64_t next, next_free;
};

// A GstQueueArray has numbers of 32 bits, and the GstVecDeque that replaced it of 64.
template <typename Number>
struct RingRecord {
  uint64_t slots;
  Number capacity, head, tail, length, slot_size;
  uint32_t has_structs;
  uint64_t clear;
};

// The slots from `first` on, as many as `count`, wrapping around.
void explain_free_slots(Heap& heap, const trace::Block& ring, uint64_t capacity, uint64_t slot_size, uint64_t first,
                        uint64_t count) {
  const uint64_t before_wrap = std::min(count, capacity - first);
  heap.explain(ring.address + first * slot_size, before_wrap * slot_size);
  heap.explain(ring.address, (count - before_wrap) * slot_size);
}

class MiniObjectScan {
 public:
  MiniObjectScan(Heap& heap, Types& types, Records& records) : heap_(heap), types_(types), records_(records) {}

  void read() {
    std::vector<std::pair<NodeId, std::string_view>> objects, parts;
    for (NodeId node = 0; node < heap_.blocks().size(); node++) {
      const trace::Block& block = heap_.blocks()[node];
      if (heap_.is_claimed(node) || block.size < 4 * kWordSize) continue;
      const std::string_view type = types_.boxed_name(word_at(heap_, block.address));
      if (type == "GstStructure" || type == "GstCapsFeatures") {
        parts.emplace_back(node, type);
      } else if (const uint32_t count = type.empty() ? 0 : count_of(block)) {
        records_.add(node, type, count);
        objects.emplace_back(node, type);
      } else {
        read_atomic_queue(node);
        read_ring<uint32_t>(node);
        read_ring<uint64_t>(node);
      }
    }
    for (const auto& [node, type] : objects) read_object(node, type);
    for (const auto& [node, type] : parts) read_part(node, type);
  }

 private:
  // 0 if it is no mini object.
  uint32_t count_of(const trace::Block& block) {
    const MiniObjectRecord object = heap_.read<MiniObjectRecord>(block.address).value_or(MiniObjectRecord{});
    const bool fits = block.size >= sizeof object && Records::is_count(object.ref_count) &&
                      object.private_state <= MiniObjectRecord::kHasPrivateData &&
                      heap_.module_at(object.free != 0 ? object.free : object.dispose) != nullptr;
    return fits ? object.ref_count : 0;
  }

  trace::TypeId storage(std::string_view name) { return records_.type_named(name, trace::TypeRole::kStorage); }

  void read_object(NodeId node, std::string_view type) {
    const trace::Block& block = heap_.blocks()[node];
    const uint64_t slot = block.address + offsetof(MiniObjectRecord, private_pointer), data = word_at(heap_, slot);
    heap_.explain(slot, kWordSize);
    if (half_word_at(heap_, block.address + offsetof(MiniObjectRecord, private_state)) ==
        MiniObjectRecord::kHasPrivateData) {
      const NodeId record = block_starting_at(heap_, data);
      own_storage(heap_, node, slot, record, storage("GstMiniObject data"));
      own_whole_storage(heap_, record, data + kParentsOffset,
                        block_starting_at(heap_, word_at(heap_, data + kParentsOffset)), storage("GstMiniObject data"));
    }
    for (const OwningField& field : kOwningFields) {
      if (field.type == type && field.offset + kWordSize <= block.size)
        records_.add_owner(node, block.address + field.offset, field.name);
    }
    if (type == "GstBuffer") read_buffer(node);
  }

  // After the public struct come its own size, which GStreamer has since dropped, the number of its memories, room for
  // sixteen, one more that it may lie in, and the list of its metadata.
  void read_buffer(NodeId node) {
    constexpr uint64_t kPublicSize = 112, kMostMemories = 16;
    const trace::Block& block = heap_.blocks()[node];
    uint64_t at = block.address + kPublicSize;
    if (half_word_at(heap_, at) > kMostMemories) at += kWordSize;
    const uint64_t count = half_word_at(heap_, at), memories = at + kWordSize;
    uint64_t link = memories + (kMostMemories + 1) * kWordSize;
    if (count > kMostMemories || !block_fits(block, link + 2 * kWordSize - block.address)) return;
    for (uint64_t index = 0; index < count; index++) {
      records_.add_owner(node, memories + index * kWordSize,
                         heap_.catalog().intern_field("memory" + element_name(index), trace::kElement));
    }
    heap_.explain(memories, kMostMemories * kWordSize);
    for (NodeId item;
         (item = block_starting_at(heap_, word_at(heap_, link))) != trace::kNoNode && !heap_.is_claimed(item);) {
      own_storage(heap_, node, link, item, storage("GstMeta"), heap_.catalog().intern("meta"));
      explain_words(heap_.blocks()[item], [&](uint64_t word) { return word == block.address; });
      link = heap_.blocks()[item].address;
    }
  }

  // It points at the count of the object that it is part of, to know whether it may be changed.
  void read_part(NodeId node, std::string_view type) {
    heap_.claim(node);
    heap_.set_type(node, records_.type_named(type));
    explain_words(heap_.blocks()[node], [&](uint64_t word) {
      const NodeId parent = block_starting_at(heap_, word - offsetof(MiniObjectRecord, ref_count));
      return parent != trace::kNoNode && heap_.counts(parent) != nullptr;
    });
  }

  void explain_words(const trace::Block& block, const auto& is_back_pointer) {
    for (uint64_t slot = block.address; slot + kWordSize <= block.address + block.size; slot += kWordSize) {
      if (is_back_pointer(word_at(heap_, slot))) heap_.explain(slot, kWordSize);
    }
  }

  // Claims the block of a queue's slots, if it has this size.
  const trace::Block* take_slots(NodeId queue, uint64_t slot, uint64_t size) {
    const NodeId slots = block_starting_at(heap_, word_at(heap_, slot));
    if (slots == trace::kNoNode || heap_.is_claimed(slots) || !block_fits(heap_.blocks()[slots], size)) return nullptr;
    own_storage(heap_, queue, slot, slots, storage("GStreamer queue storage"));
    return &heap_.blocks()[slots];
  }

  void read_atomic_queue(NodeId node) {
    constexpr uint64_t kLeastCapacity = 16;
    const trace::Block& block = heap_.blocks()[node];
    if (!block_fits(block, sizeof(AtomicQueueArray))) return;
    const AtomicQueueArray queue = heap_.read<AtomicQueueArray>(block.address).value_or(AtomicQueueArray{});
    const uint64_t capacity = queue.mask + uint64_t{1}, length = queue.written - queue.head;
    if (capacity < kLeastCapacity || !std::has_single_bit(capacity) || length > capacity ||
        queue.readable != queue.written)
      return;
    if (const trace::Block* slots =
            take_slots(node, block.address + offsetof(AtomicQueueArray, slots), capacity * kWordSize))
      explain_free_slots(heap_, *slots, capacity, kWordSize, queue.written & queue.mask, capacity - length);
  }

  template <typename Number>
  void read_ring(NodeId node) {
    const trace::Block& block = heap_.blocks()[node];
    if (!block_fits(block, sizeof(RingRecord<Number>))) return;
    const auto ring = heap_.read<RingRecord<Number>>(block.address).value_or(RingRecord<Number>{});
    const uint64_t capacity = ring.capacity, slot_size = ring.slot_size;
    if (ring.head >= capacity || ring.length > capacity || (capacity | slot_size) > INT32_MAX || ring.has_structs > 1 ||
        (ring.head + uint64_t{ring.length}) % capacity != ring.tail || slot_size == 0 || slot_size % kWordSize != 0) {
      return;
    }
    if (const trace::Block* slots = take_slots(node, block.address, capacity * slot_size))
      explain_free_slots(heap_, *slots, capacity, slot_size, ring.tail, capacity - ring.length);
  }

  Heap& heap_;
  Types& types_;
  Records& records_;
};

}  // namespace

void read_mini_objects(Heap& heap, Types& types, Records& records) {
  if (module_named(heap, "libgstreamer-1.0.") != nullptr) MiniObjectScan(heap, types, records).read();
}

}  // namespace heapscope::readers::gobject
