#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <cstdint>
#include <deque>

#include "support/range_set.h"

namespace heapscope::snapshot {

// A set of aligned words of memory: bits for the many small ranges, and a RangeSet for the few large ones.
class WordSet {
  static constexpr uint64_t kTileSize = 32768;
  static constexpr uint64_t kBytesPerMask = 64 * kWordSize;
  using Tile = std::array<uint64_t, kTileSize / kBytesPerMask>;

 public:
  // Where the last look-up was, since the next is mostly nearby. Valid until the next `add`.
  struct Hint {
    uint64_t number = UINT64_MAX;
    Tile* tile = nullptr;
  };

  void add(Range range);  // every word that the range touches
  bool contains(uint64_t address) const { return contains(address, hint_); }

  // Threads may call this at once, each with its own hint.
  bool contains(uint64_t address, Hint& hint) const {
    const Tile* tile = tile_at(address, hint);
    return (tile != nullptr && ((*tile)[address % kTileSize / kBytesPerMask] >> (address / kWordSize % 64) & 1)) ||
           (!large_.empty() && large_.contains(address));
  }

 private:
  Tile* tile_at(uint64_t address, Hint& hint) const {
    if (address / kTileSize != hint.number) hint = look_up(address / kTileSize);
    return hint.tile;
  }
  Hint look_up(uint64_t number) const;

  RangeSet large_;
  std::deque<Tile> tiles_;
  absl::flat_hash_map<uint64_t, Tile*> tile_by_number_;
  mutable Hint hint_;
};

}  // namespace heapscope::snapshot
