#include "objects/word_set.h"

#include <algorithm>

namespace heapscope::objects {

WordSet::Tile* WordSet::tile_at(uint64_t address) const {
  if (address / kTileSize != last_number_) {
    last_number_ = address / kTileSize;
    const auto found = tile_by_number_.find(last_number_);
    last_tile_ = found == tile_by_number_.end() ? nullptr : found->second;
  }
  return last_tile_;
}

void WordSet::add(Range range) {
  if (range.begin >= range.end) return;
  range = {round_down(range.begin, kWordSize), round_up(range.end, kWordSize)};
  if (range.size() > kTileSize) return large_.add(range);
  for (uint64_t address = range.begin; address < range.end;) {
    Tile* tile = tile_at(address);
    if (tile == nullptr) tile = last_tile_ = tile_by_number_[last_number_] = &tiles_.emplace_back();
    const uint64_t first = address % kBytesPerMask / kWordSize;
    const uint64_t count = std::min(64 - first, (range.end - address) / kWordSize);
    (*tile)[address % kTileSize / kBytesPerMask] |= UINT64_MAX >> (64 - count) << first;
    address += count * kWordSize;
  }
}

bool WordSet::contains(uint64_t address) const {
  const Tile* tile = tile_at(address);
  if (tile != nullptr && ((*tile)[address % kTileSize / kBytesPerMask] >> (address % kBytesPerMask / kWordSize) & 1)) {
    return true;
  }
  return large_.contains(address);
}

}  // namespace heapscope::objects
