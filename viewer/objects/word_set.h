#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <cstdint>
#include <deque>

#include "objects/range_set.h"

namespace heapscope::objects {

// A set of aligned words of memory: bits for the many small ranges, and a RangeSet for the few large ones.
class WordSet {
 public:
  void add(Range range);  // every word that the range touches
  bool contains(uint64_t address) const;

 private:
  static constexpr uint64_t kTileSize = 32768;
  static constexpr uint64_t kBytesPerMask = 64 * kWordSize;
  using Tile = std::array<uint64_t, kTileSize / kBytesPerMask>;

  Tile* tile_at(uint64_t address) const;

  RangeSet large_;
  std::deque<Tile> tiles_;
  absl::flat_hash_map<uint64_t, Tile*> tile_by_number_;
  mutable uint64_t last_number_ = UINT64_MAX;
  mutable Tile* last_tile_ = nullptr;
};

}  // namespace heapscope::objects
