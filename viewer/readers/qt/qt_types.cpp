#include "readers/qt/qt_types.h"

namespace heapscope::readers::qt {
namespace {

// Qt 5 gives 0 to data that must not be shared.
uint32_t count_of(Walk& walk, const SharedData& shared) {
  return std::max<uint32_t>(walk.number(shared.data + shared.count_offset, sizeof(uint32_t)), 1);
}

}  // namespace

int qt_version(const Heap& heap) {
  return module_named(heap, "libQt6Core") != nullptr ? 6 : module_named(heap, "libQt5Core") != nullptr ? 5 : 0;
}

trace::TypeId qt_type(Walk& walk, std::string_view name, trace::TypeRole role) {
  const trace::TypeId id = walk.types().id_without_layout(Language::kCpp, name, role);
  trace::Catalog& catalog = walk.heap().catalog();
  if (!catalog.types[id].is_library || catalog.types[id].role != role) {
    catalog.edit_type(id).is_library = true;
    catalog.edit_type(id).role = role;
  }
  return id;
}

NodeId block_of(Walk& walk, const SharedData& shared) {
  constexpr uint32_t kLargestCount = 1 << 28;
  const NodeId block = walk.block_starting_at(shared.data, shared.least_size);
  return block != kNoNode && count_of(walk, shared) <= kLargestCount ? block : kNoNode;
}

// With several owners, one may have no type. The count then tells that its word keeps the block too.
bool share(Walk& walk, const Place& place, const SharedData& shared, trace::TypeId type) {
  Heap& heap = walk.heap();
  const NodeId block = block_of(walk, shared);
  if (block == kNoNode || heap.is_explained(place.address)) return false;
  const bool is_first = heap.claim(block);
  const uint32_t count = count_of(walk, shared);
  if (is_first) heap.set_type(block, type);
  if (is_first && count > 1) walk.count_checker().add({.control = shared.data, .node = block, .strong = count});
  if (const Counted* counted = walk.count_checker().find(shared.data)) {
    walk.link_counted(place, *counted, Strength::kStrong);
  } else {
    walk.link(place, place.address, block, is_first ? Strength::kStrong : Strength::kRaw);
  }
  return is_first;
}

}  // namespace heapscope::readers::qt
