#include "record/events/block_table.h"

#include <algorithm>

namespace heapscope::record {

void BlockTable::allocate(int bits) {
  const size_t capacity = size_t{1} << bits;
  memory_ = Mapping::zeroed(capacity * sizeof(LiveBlock));
  slots_ = memory_.as<LiveBlock>();
  mask_ = capacity - 1;
  shift_ = 64 - bits;
  // A small table is kept sparse for short probes, and a large one dense for its memory.
  constexpr size_t kLarge = 1 << 20;
  limit_ = capacity < kLarge ? capacity / 4 : capacity / 4 * 3;
}

void BlockTable::grow() {
  const BlockTable old = std::move(*this);
  allocate(64 - old.shift_ + 1);
  old.for_each([&](const LiveBlock& block) { *slot_for(block.address()) = block; });
}

BlockTable BlockTable::copy() const {
  BlockTable twin;
  twin.allocate(64 - shift_);
  std::copy_n(slots_, mask_ + 1, twin.slots_);
  twin.size_ = size_;
  return twin;
}

}  // namespace heapscope::record
