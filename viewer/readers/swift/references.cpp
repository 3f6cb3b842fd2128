#include "readers/swift/references.h"

#include <algorithm>
#include <cstring>

#include "readers/swift/enums.h"

namespace heapscope::readers::swift {
namespace {

// The start of the storage of a Set, and with `values` of a Dictionary. A bitmap of the buckets in use follows.
struct HashTable {
  uint64_t header[2], count, capacity;
  uint8_t log_buckets;
  uint64_t seed, keys, values;
};

}  // namespace

uint64_t ReferenceFinder::Value::word(uint64_t offset) const {
  uint64_t result = 0;
  std::memcpy(&result, bytes.data() + offset, sizeof result);
  return result;
}

void ReferenceFinder::unused(uint64_t address, uint64_t size, bool is_for_references) {
  if (!(in_use_ && is_for_references) && size >= kWordSize) heap_.explain(address, size);
}

// `name` lives as long as this object, so its address stands for it.
trace::StringId ReferenceFinder::joined(trace::StringId path, const std::string& name) {
  if (name.empty()) return path;
  const auto [entry, is_new] = paths_.try_emplace({path, &name});
  trace::Catalog& catalog = heap_.catalog();
  if (is_new)
    entry->second = catalog.intern_field(path == 0 ? name : catalog.text(path) + "." + name, catalog.field_flags(path));
  return entry->second;
}

void ReferenceFinder::in_value(NodeId holder, const ValueLayout& layout, uint64_t address, trace::StringId path) {
  holder_ = holder;
  in_use_ = holder == trace::kNoNode;
  read_and_walk(layout, address, path);
}

void ReferenceFinder::in_object(const Instance& instance, NodeId object, bool in_use) {
  const trace::Block& block = heap_.blocks()[object];
  holder_ = object;
  in_use_ = in_use;
  const Range usable{block.address, block.address + block.size + block.slack};
  if (instance.fields.size > usable.size()) return;
  if (const uint64_t end = round_up(usable.begin + instance.fields.size, kWordSize);
      !instance.may_have_tail && end < usable.end) {
    heap_.explain(end, usable.end - end);
  }
  switch (instance.kind) {
    case Instance::Kind::kString:
      return walk_string(instance, usable);
    case Instance::Kind::kArray:
      return walk_array(instance, usable);
    case Instance::Kind::kSet:
    case Instance::Kind::kDictionary:
      return walk_hash_table(instance, usable);
    default:
      return read_and_walk(instance.fields, block.address, 0);
  }
}

void ReferenceFinder::read_and_walk(const ValueLayout& layout, uint64_t address, trace::StringId path) {
  if (!layout.holds_references()) return;
  copy_.resize(layout.size);
  if (heap_.read(address, std::as_writable_bytes(std::span(copy_)))) walk(layout, {address, copy_}, path);
}

void ReferenceFinder::walk_member(const ValueLayout& owner, const Member& member, Value value, trace::StringId path) {
  if (!member.layout->holds_references()) return;
  walk(*member.layout, value.at(member.offset), owner.has_private_members ? path : joined(path, member.name));
}

void ReferenceFinder::walk(const ValueLayout& layout, Value value, trace::StringId path) {
  switch (layout.kind) {
    case ValueLayout::Kind::kReference:
      return found_({holder_, value.address, value.word(), path, layout.strength, 0, buffer_pointer_});
    case ValueLayout::Kind::kFunction:
      return found_({holder_, value.address + kWordSize, value.word(kWordSize), path, layout.strength, value.word()});
    case ValueLayout::Kind::kExistential:
      return walk_existential(value, path);
    case ValueLayout::Kind::kRecord: {
      const Type* outer = buffer_pointer_;
      for (const Member& member : layout.members) {
        // The second member of a buffer's pointer may be its end, where the next block can start.
        if (layout.is_buffer_pointer && outer == nullptr) buffer_pointer_ = member.offset == 0 ? layout.type : nullptr;
        walk_member(layout, member, value, path);
      }
      buffer_pointer_ = outer;
      return;
    }
    case ValueLayout::Kind::kArray:
      for (uint64_t offset = 0; offset < layout.size; offset += layout.members[0].layout->stride()) {
        walk_member(layout, layout.members[0], value.at(offset), path);
      }
      return;
    case ValueLayout::Kind::kEnum: {
      const Member* payload = take_payload(layout, value.bytes);
      const uint64_t used = payload != nullptr ? std::min(round_up(payload->layout->size, kWordSize), layout.size) : 0;
      if (payload != nullptr) walk_member(layout, *payload, value, path);
      return unused(value.address + used, layout.size - used);
    }
    default:
      return;
  }
}

// Three words hold the value or a reference to its box, and the fourth its type.
void ReferenceFinder::walk_existential(Value value, trace::StringId path) {
  const uint64_t metadata = value.word(kExistentialBufferSize);
  const abi::ValueWitnesses witnesses = layouts_.types().images().metadata().witnesses_of(metadata);
  const Descent descent(depth_);
  if (witnesses.stride == 0 || descent.is_too_deep()) return;
  uint64_t used = kWordSize;
  if (!witnesses.fits_in_existential()) {
    found_({holder_, value.address, value.word(), path});
  } else if (witnesses.size <= kExistentialBufferSize) {
    used = round_up(witnesses.size, kWordSize);
    walk(layouts_.of_metadata(metadata), value, path);
  }
  unused(value.address + used, kExistentialBufferSize - used);
}

// A string storage's capacity and count are in the low bits of its two fields. A long text may have an index after its
// capacity.
void ReferenceFinder::walk_string(const Instance& storage, Range block) {
  constexpr uint64_t kSizeMask = (uint64_t{1} << 48) - 1;
  const uint64_t text = block.begin + storage.fields.size;
  const uint64_t capacity = word_at(heap_, text - 2 * kWordSize) & kSizeMask,
                 count = word_at(heap_, text - kWordSize) & kSizeMask;
  if (count >= capacity || capacity > block.end - text) return;
  heap_.explain(text, capacity);
}

// Elements may lie beyond the requested size, since an array's capacity follows from the allocator's block.
void ReferenceFinder::walk_array(const Instance& storage, Range block) {
  const ValueLayout& element = *storage.element;
  const uint64_t first = std::min(block.begin + round_up(storage.fields.size, element.alignment), block.end);
  const uint64_t count = word_at(heap_, block.begin + abi::kHeaderSize);
  if (count > (block.end - first) / element.stride()) return;
  for (uint64_t i = 0; i < count && element.holds_references(); i++) {
    read_and_walk(element, first + i * element.stride(), elements_[i]);
  }
  const uint64_t end = std::min(round_up(first + count * element.stride(), kWordSize), block.end);
  unused(end, block.end - end, element.holds_references());
}

void ReferenceFinder::walk_hash_table(const Instance& storage, Range block) {
  static const std::string kKey = "key";
  const HashTable table = heap_.read<HashTable>(block.begin).value_or(HashTable{});
  if (table.log_buckets > 40) return;
  const uint64_t buckets = uint64_t{1} << table.log_buckets;
  const uint64_t bitmap = block.begin + storage.fields.size;
  heap_.explain(block.begin, storage.fields.size);

  uint64_t end = 0;
  const auto walk_buckets = [&](const ValueLayout& layout, uint64_t first, bool are_keys) {
    end = block.end;
    if (!block.contains(first) || buckets > (block.end - first) / layout.stride()) return;
    end = round_up(first + buckets * layout.stride(), kWordSize);
    // A value this small has no room for an address.
    if (layout.size < kWordSize)
      return heap_.explain(first, round_down(first + buckets * layout.stride(), kWordSize) - first);
    uint64_t in_use = 0, index = 0;
    for (uint64_t bucket = 0; bucket < buckets; bucket++) {
      if (bucket % 64 == 0) in_use = word_at(heap_, bitmap + bucket / 8);
      const uint64_t address = first + bucket * layout.stride();
      if ((in_use >> bucket % 64 & 1) == 0) {
        unused(address, layout.stride(), layout.holds_references());
      } else if (layout.holds_references()) {
        const trace::StringId name = elements_[index++];
        read_and_walk(layout, address, are_keys ? joined(name, kKey) : name);
      }
    }
  };
  walk_buckets(*storage.element, table.keys, storage.value != nullptr);
  if (storage.value != nullptr) walk_buckets(*storage.value, table.values, false);
  if (end < block.end) heap_.explain(end, block.end - end);
}

}  // namespace heapscope::readers::swift
