#include "readers/qt/qt_reader.h"

#include "readers/qt/buffers.h"
#include "readers/qt/connections.h"
#include "readers/qt/erased_values.h"

namespace heapscope::readers::qt {
namespace {

// A QObject is {vtable, private data}. That starts with {vtable, the object, its parent, the list of its children}.
constexpr uint64_t kPrivateSlot = 8, kObjectSlot = 8, kParentSlot = 16, kChildrenSlot = 24, kLeastPrivate = 88;

// By the Itanium ABI, a type_info has its name and then its base, or else two counts and its first base.
bool is_derived_from(Heap& heap, uint64_t vtable, std::string_view mangled_name) {
  constexpr int kDeepestBase = 32;
  uint64_t type_info = word_at(heap, vtable - kWordSize);
  for (int depth = 0; depth < kDeepestBase && heap.module_at(type_info) != nullptr; ++depth) {
    if (heap.read_string(word_at(heap, type_info + kWordSize), mangled_name.size() + 1) == mangled_name) return true;
    const uint64_t base = word_at(heap, type_info + 2 * kWordSize);
    type_info = heap.module_at(base) != nullptr ? base : word_at(heap, type_info + 3 * kWordSize);
  }
  return false;
}

}  // namespace

// A binding for another language overrides metaObject(), and a library may be built without type information.
bool QtReader::is_private_of_object(uint64_t address, uint64_t object) {
  Heap& heap = walk_.heap();
  const uint64_t vtable = walk_.word(address);
  if (heap.module_at(vtable) == nullptr || walk_.word(object + kPrivateSlot) != address) return false;
  const auto [known, is_new] = is_private_class_.try_emplace(vtable);
  if (is_new) known->second = is_derived_from(heap, vtable, "11QObjectData");
  return known->second || !meta_objects_.of_object(object).name.empty();
}

void QtReader::read_children(const Object& object) {
  Heap& heap = walk_.heap();
  const uint64_t slot = walk_.block(object.data).address + kChildrenSlot, header = walk_.word(slot);
  const NodeId list = block_of(walk_, {header, 2 * kWordSize});
  if (list == kNoNode || heap.is_claimed(list)) return;
  const Range room = {header + 2 * kWordSize, header + walk_.block(list).size};
  Range used = {room.begin + walk_.number(header + 8, 4) * kWordSize,
                room.begin + walk_.number(header + 12, 4) * kWordSize};
  if (version_ == 6)
    used.begin = walk_.word(slot + kWordSize), used.end = used.begin + walk_.word(slot + 2 * kWordSize) * kWordSize;
  if (used.begin < room.begin || used.begin > used.end || used.end > room.end) return;

  if (version_ == 6) heap.explain(slot + kWordSize, kWordSize);
  own_whole_storage(heap, object.data, slot, list, qt_type(walk_, "QObject children", trace::TypeRole::kStorage),
                    heap.catalog().intern("children"));
  for (uint64_t index = 0; index < used.size() / kWordSize; ++index) {
    children_.push_back({list, used.begin + index * kWordSize, index});
  }
}

// The private data is part of its object, so that a path goes straight from a parent to its child.
void QtReader::read_private(const Object& object) {
  Heap& heap = walk_.heap();
  const uint64_t address = walk_.block(object.data).address;
  Contents contents = walk_.object_in(object.data, address, nullptr);
  const std::string name = contents ? heap.catalog().types[contents.id].name : "QObjectPrivate";
  // The program's own private classes have fields that it knows.
  if (contents.type == nullptr) contents = {object.data, qt_type(walk_, name, trace::TypeRole::kInternal)};
  walk_.adopt(contents, Trust::kLikely);
  for (const auto& [slot, field] : {std::pair(kObjectSlot, ""), std::pair(kParentSlot, "parent")}) {
    const NodeId target = heap.block_at(walk_.word(address + slot));
    heap.add_edge(object.data, address + slot, target, heap.catalog().intern(field), Strength::kRaw);
  }
  read_children(object);
}

QtReader::QtReader(Walk& walk) : walk_(walk), version_(qt_version(walk.heap())) {
  if (version_ == 0) return;
  Heap& heap = walk_.heap();
  adopt_erased_values(walk_);
  Connections connections(walk_, meta_objects_, version_);
  for (NodeId node = 0; node < heap.blocks().size(); ++node) {
    const trace::Block& block = walk_.block(node);
    if (block.size < kLeastPrivate || heap.is_claimed(node)) continue;
    const Object object = {walk_.word(block.address + kObjectSlot), node};
    if (!is_private_of_object(block.address, object.address)) continue;
    read_private(objects_.emplace_back(object));
    connections.read(object.address, node);
  }
  connections.finish();
}

// For an object whose holder's debug information did not lead to it.
void QtReader::name_object(const Object& object) {
  Heap& heap = walk_.heap();
  const NodeId block = heap.block_at(object.address);
  if (block != kNoNode && !heap.is_claimed(block) && walk_.block(block).address == object.address) {
    const std::string& name = meta_objects_.of_object(object.address).name;
    if (!name.empty()) walk_.claim({block, walk_.types().id_without_layout(Language::kCpp, name)});
  }
  const uint64_t slot = object.address + kPrivateSlot;
  if (heap.is_explained(slot)) return;
  if (block != kNoNode) return heap.add_edge(block, slot, object.data, 0, Strength::kStrong);
  if (heap.module_at(slot) != nullptr) heap.add_edge(heap.global_at(slot), slot, object.data, 0, Strength::kStrong);
}

// A parent deletes its children. But one that is a member, or that a QSharedPointer holds, is expected to go first.
void QtReader::link_child(const Child& child, ElementNames& names) {
  Heap& heap = walk_.heap();
  const uint64_t address = walk_.word(child.slot);
  const NodeId block = heap.block_at(address);
  if (block == kNoNode) return;
  const Vtable* vtable = walk_.vtables().of_object(address);
  const bool fills_block = address - (vtable != nullptr ? vtable->base_offset : 0) == walk_.block(block).address;
  heap.add_edge(child.list, child.slot, block, names[child.index],
                fills_block && heap.counts(block) == nullptr ? Strength::kStrong : Strength::kRaw);
}

void QtReader::finish() {
  if (version_ == 0) return;
  for (const Object& object : objects_) name_object(object);
  ElementNames names(walk_.heap().catalog());
  for (const Child& child : children_) link_child(child, names);
  name_unclaimed_buffers(walk_, version_);
}

}  // namespace heapscope::readers::qt
