#pragma once

#include <cstddef>
#include <cstdint>

#include "protocol/events.h"
#include "record/mapping.h"
#include "trace/ids.h"

namespace heapscope::record {

struct LiveBlock {
  static constexpr uint32_t kHugeSize = UINT32_MAX;  // Recording::size_of knows the size
  static constexpr uint32_t kMaxTag = (1 << 22) - 1;

  protocol::Word extent;  // 0 for no block
  trace::BlockNumber number : 42;
  uint64_t tag : 22;  // an index into the process's ObjectTags
  trace::StackId stack;
  uint32_t size;

  uint64_t address() const { return extent & protocol::kAddressMask; }
  explicit operator bool() const { return extent != 0; }
};
static_assert(sizeof(LiveBlock) == 24);

// Live blocks by address. Not a library's hash map, because the recorder's pace depends on one cache line for each
// look-up, fetched ahead of time, and on churn leaving no tombstones. Linear probing; address 0 cannot be stored.
class BlockTable {
 public:
  BlockTable() { allocate(kFirstBits); }
  BlockTable copy() const;

  void prefetch(uint64_t address) const { __builtin_prefetch(slots_ + home(address), 1); }

  LiveBlock* find(uint64_t address) {
    LiveBlock* slot = slot_for(address);
    return *slot ? slot : nullptr;
  }

  // Returns the block that had this address, if any.
  LiveBlock put(const LiveBlock& block) {
    LiveBlock* slot = slot_for(block.address());
    const LiveBlock previous = *slot;
    *slot = block;
    if (!previous && ++size_ > limit_) [[unlikely]]
      grow();
    return previous;
  }

  LiveBlock take(uint64_t address) {
    LiveBlock* slot = slot_for(address);
    const LiveBlock taken = *slot;
    if (!taken) [[unlikely]]
      return taken;
    --size_;
    size_t hole = slot - slots_;
    for (size_t index = (hole + 1) & mask_; slots_[index]; index = (index + 1) & mask_) {
      if (((index - home(slots_[index].address())) & mask_) < ((index - hole) & mask_)) continue;
      slots_[hole] = slots_[index];
      hole = index;
    }
    slots_[hole].extent = 0;
    return taken;
  }

  size_t size() const { return size_; }

  template <typename Visit>
  void for_each(Visit visit) const {
    for (const LiveBlock* slot = slots_; slot != slots_ + mask_ + 1; ++slot) {
      if (*slot) visit(*slot);
    }
  }

 private:
  static constexpr int kFirstBits = 10;

  size_t home(uint64_t address) const { return address * 0x9e3779b97f4a7c15 >> shift_; }

  LiveBlock* slot_for(uint64_t address) const {
    size_t index = home(address);
    while (slots_[index] && slots_[index].address() != address) index = (index + 1) & mask_;
    return slots_ + index;
  }

  void allocate(int bits);
  void grow();

  Mapping memory_;
  LiveBlock* slots_ = nullptr;
  size_t mask_ = 0;
  int shift_ = 0;
  size_t size_ = 0;
  size_t limit_ = 0;
};

}  // namespace heapscope::record
