#include "readers/python/objects.h"

#include "readers/dwarf/thread_words.h"

namespace heapscope::readers::python {
namespace {

// The debugging allocator writes a block's size, a letter for its domain, and seven bytes that must stay as they are.
uint64_t find_guard_size(Heap& heap) {
  constexpr uint64_t kGuardOfObject = 0xfdfdfdfdfdfdfd00 | 'o';
  const auto has_guard = [&](const trace::Block& block) {
    return block.size > 2 * kWordSize && word_at(heap, block.address + kWordSize) == kGuardOfObject;
  };
  constexpr size_t kSamples = 256;
  const std::span<const trace::Block> blocks = heap.blocks();
  for (size_t node = 0; node < blocks.size(); node += blocks.size() / kSamples + 1) {
    if (has_guard(blocks[node])) return 2 * kWordSize;
  }
  return 0;
}

}  // namespace

Objects::Objects(Heap& heap, const Interpreter& interpreter)
    : Values(heap, interpreter),
      elements_(heap.catalog()),
      is_finalized_(interpreter.first_state(heap) == 0),
      guard_size_(find_guard_size(heap)),
      class_of_block_(heap.blocks().size()) {
  for (NodeId node = 0; node < class_of_block_.size(); ++node) {
    const Class* found = heap.is_claimed(node) ? nullptr : class_in(heap.blocks()[node]);
    if (found == nullptr) continue;
    if (is_count(word(heap.blocks()[node].address + guard_size_ + found->head_size))) {
      class_of_block_[node] = found;
    } else if (found->has(cpython::kIsCollected)) {
      dead_objects_.emplace_back(node, found);
    }
  }
}

// A reused block may still have the class of a dead object, behind contents that have overwritten the rest.
bool Objects::has_link(uint64_t object) const {
  constexpr uint64_t kFlags = 3;
  const uint64_t next = word(object - cpython::kCollectorHeadSize) & ~kFlags;
  return next == 0 || (next % kWordSize == 0 && heap.memory().mapping_at(next) != nullptr);
}

// An object's second word is its class, which says how much comes before the object.
const Class* Objects::class_in(const trace::Block& block) {
  for (const uint64_t head :
       {0, +cpython::kCollectorHeadSize, cpython::kCollectorHeadSize + cpython::kManagedWordsSize}) {
    if (guard_size_ + head + cpython::kObjectHeadSize > block.size) break;
    const uint64_t object = block.address + guard_size_ + head;
    const Class* found = classes_.at(type_of(object));
    if (found == nullptr || found->head_size != head || (found->has(cpython::kIsCollected) && !has_link(object)))
      continue;
    // Compact strings, and times without a zone, are smaller than their classes say.
    if (guard_size_ + head + found->basic_size <= block.size || (found->is_standard && head == 0)) return found;
  }
  return nullptr;
}

// An executable that is not relocated has its data and its heap at addresses that could be mistaken for counts.
bool Objects::is_count(uint64_t word) {
  constexpr uint64_t kWithoutFlags = (uint64_t{1} << 48) - 1, kLowestAddress = 1 << 16;
  word &= kWithoutFlags;
  if (word < kLowestAddress) return word != 0;
  return word <= UINT32_MAX && block_starting_at(heap, word) == kNoNode && classes_.at(type_of(word)) == nullptr;
}

Object Objects::in_block(NodeId node) const {
  const Class* its_class = node < class_of_block_.size() ? class_of_block_[node] : nullptr;
  if (its_class == nullptr) return {};
  const trace::Block& block = heap.blocks()[node];
  return {node, block.address + guard_size_ + its_class->head_size, block.address + block.size, its_class};
}

Object Objects::at(uint64_t address) const {
  const Object object = in_block(heap.block_at(address));
  return object.address == address ? object : Object{};
}

bool Objects::adopt(const Object& object) {
  if (!heap.claim(object.node)) return false;
  heap.set_type(object.node, classes_.id(*object.its_class));
  const uint64_t block = heap.blocks()[object.node].address;
  heap.explain(block, guard_size_);
  if (object.its_class->has(cpython::kIsCollected))
    heap.explain(object.address - cpython::kCollectorHeadSize, cpython::kCollectorHeadSize);
  heap.explain(object.address, kWordSize);

  trace::Counts counts = {.node = object.node, .strong = static_cast<uint32_t>(count_of(object)), .manual = true};
  if (static_cast<int32_t>(counts.strong) < 0) {
    counts.state = trace::ObjectState::kImmortal;
  } else if (object.is(Kind::kString) &&
             (string_state(object.address) & cpython::kStringInterning) == cpython::kInternedMortal) {
    counts.strong += 2;
  }
  heap.set_counts(counts);
  return true;
}

void Objects::set_free_objects_apart() {
  native::ThreadWords threads(heap);
  const trace::TypeId type = storage_type(heap.catalog(), kLanguage, "object in a free list");
  for (const auto& [node, its_class] : dead_objects_) {
    const trace::Block& block = heap.blocks()[node];
    // One that a thread points at may be in the middle of its destruction, and still have references to drop.
    const bool is_dying = threads.point_into({block.address, block.address + block.size});
    const bool may_be_listed = its_class->is_standard && !its_class->has(cpython::kIsHeapType);
    if (!(is_dying || may_be_listed) || !heap.claim(node)) continue;
    heap.set_runtime_owned(node);
    if (is_dying) {
      heap.set_type(node, heap.catalog().intern_type(kLanguage, classes_.name(its_class->address) + " being freed"));
    } else {
      heap.set_type(node, type);
      heap.explain(block.address, block.size);
    }
  }
}

bool Objects::is_traced(const Object& object, uint64_t slot) const {
  const Class& its_class = *object.its_class;
  if (its_class.is_standard) return true;
  // It is not known which references an extension's tp_traverse visits, until the last collection has shown it.
  if (its_class.has_own_traverse) return !is_finalized_;
  return its_class.has(cpython::kIsCollected) && slot - object.address >= its_class.untraced_size;
}

void Objects::refer(NodeId from, uint64_t slot, trace::StringId field, trace::EdgeFlags flags) {
  if (heap.is_explained(slot)) return;
  const uint64_t value = word(slot);
  const NodeId target = heap.block_at(value);
  const bool is_object = in_block(target).address == value;
  heap.add_edge(from, slot, target, field, is_object ? Strength::kStrong : Strength::kRaw, flags);
}

void Objects::refer(const Object& from, uint64_t offset, std::string_view field) {
  if (offset + kWordSize <= from.end - from.address) refer(from.node, from.address + offset, name(field));
}

void Objects::refer_to_elements(NodeId from, Range slots, trace::EdgeFlags flags) {
  for (uint64_t slot = slots.begin; slot < slots.end; slot += kWordSize)
    refer(from, slot, elements_[(slot - slots.begin) / kWordSize], flags);
}

NodeId Objects::own_storage(NodeId owner, uint64_t slot, std::string_view type, std::string_view field) {
  const NodeId storage = heap.block_at(word(slot));
  if (storage == kNoNode || heap.counts(storage) != nullptr) return kNoNode;
  heap.add_edge(owner, slot, storage, field.empty() ? 0 : name(field), Strength::kStrong, trace::kTraced);
  if (!heap.claim(storage)) return kNoNode;
  class_of_block_[storage] = nullptr;  // its first words may have looked like a count and a class
  trace::TypeId& id = storage_types_[type];
  if (id == 0) id = storage_type(heap.catalog(), kLanguage, type);
  heap.set_type(storage, id);
  return storage;
}

trace::StringId Objects::name_of_string(uint64_t string) {
  const auto [entry, is_new] = names_.try_emplace(string);
  if (is_new) entry->second = name(text(string));
  return entry->second;
}

}  // namespace heapscope::readers::python
