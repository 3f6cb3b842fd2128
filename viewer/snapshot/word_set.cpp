#include "snapshot/word_set.h"

#include <algorithm>

namespace heapscope::snapshot {

WordSet::Hint WordSet::look_up(uint64_t number) const {
  const auto found = tile_by_number_.find(number);
  return {number, found == tile_by_number_.end() ? nullptr : found->second};
}

void WordSet::add(Range range) {
  if (range.begin >= range.end) return;
  range = {round_down(range.begin, kWordSize), round_up(range.end, kWordSize)};
  if (range.size() > kTileSize) return large_.add(range);
  for (uint64_t address = range.begin; address < range.end;) {
    Tile* tile = tile_at(address, hint_);
    if (tile == nullptr) tile = hint_.tile = tile_by_number_[hint_.number] = &tiles_.emplace_back();
    const uint64_t first = address % kBytesPerMask / kWordSize;
    const uint64_t count = std::min(64 - first, (range.end - address) / kWordSize);
    (*tile)[address % kTileSize / kBytesPerMask] |= UINT64_MAX >> (64 - count) << first;
    address += count * kWordSize;
  }
}

}  // namespace heapscope::snapshot
