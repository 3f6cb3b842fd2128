#include "readers/dwarf/slabs.h"

#include <algorithm>
#include <array>

namespace heapscope::readers::native {
namespace {

constexpr uint64_t kSmallestSlab = 1024;

}  // namespace

// No object contains another of its own class, and hardly any is exactly so many pages long.
bool Slabs::is_more_than_one_object(const trace::Block& block) const {
  if (!may_be_slab(block)) return false;
  const uint64_t pages = round_down(block.size, kPageSize);
  if (pages != 0 && block_fits(block, pages)) return true;
  std::array<uint64_t, kPageSize / kWordSize> buffer;
  const std::span<uint64_t> words = std::span(buffer).first(std::min(block.size, kPageSize) / kWordSize);
  return heap_.read(block.address, std::as_writable_bytes(words)) &&
         std::count(words.begin(), words.end(), words[0]) > 1;
}

void Slabs::note_pointer(NodeId node, uint64_t address, const NativeType& pointee) {
  constexpr size_t kMostTypes = 16;
  const trace::Block& block = heap_.blocks()[node];
  if (!may_be_slab(block) || pointee.size == 0) return;
  std::vector<Pointee>& known = pointees_[node];
  const auto same = std::find_if(known.begin(), known.end(), [&](const Pointee& one) { return one.type == &pointee; });
  if (same != known.end()) {
    same->offset = std::min(same->offset, address - block.address);
  } else if (known.size() < kMostTypes) {
    known.push_back({&pointee, address - block.address});
  }
}

bool Slabs::may_be_slab(const trace::Block& block) { return block.size >= kSmallestSlab; }

bool Slabs::is_kept_as_bytes(NodeId node) const {
  const auto known = pointees_.find(node);
  return known != pointees_.end() &&
         std::ranges::any_of(known->second, [](const Pointee& one) { return one.type->size == 1 && one.offset == 0; });
}

bool Slabs::is_mixed(NodeId node, const NativeType& element) const {
  const trace::Block& block = heap_.blocks()[node];
  if (element.has_vtable && block.size > element.size &&
      word_at(heap_, block.address + element.size) != word_at(heap_, block.address)) {
    return true;
  }
  const auto known = pointees_.find(node);
  if (known == pointees_.end() || element.size == 1) return false;
  // An object that is no member of an element reaches past that one's end.
  return is_kept_as_bytes(node) || std::ranges::any_of(known->second, [&](const Pointee& one) {
           return one.offset < block.size && one.offset % element.size + one.type->size > element.size;
         });
}

}  // namespace heapscope::readers::native
