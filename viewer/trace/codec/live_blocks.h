#pragma once

#include <absl/container/flat_hash_map.h>

#include <bit>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "trace/model/ids.h"

namespace heapscope::trace {

struct LiveBlock {
  uint64_t size;
  Time born;
  ProcessId process;
  ThreadId thread;
  StackId stack;
  TypeId type;
};

// The live blocks of a replay, by number. Most blocks die young, in a ring that stays in the cache. Those that outlive
// it move to pages, which shrink as their blocks die. A copy shares each page until one side changes it.
class LiveBlocks {
 public:
  static constexpr uint64_t kPageBlocks = 1024;

  explicit LiveBlocks(BlockNumber first_number) { skip_to(first_number); }

  BlockNumber next_number() const { return next_; }

  // Goes on at a higher number, as if the blocks up to there had been added and removed.
  void skip_to(BlockNumber number);

  // Allows the next `count` calls of `add`, at most kPageBlocks.
  void make_room(size_t count) {
    if (next_ + count > retired_ + kRingBlocks) retire_oldest_page();
  }

  // The place of the next block, for the caller to fill.
  LiveBlock& add() { return ring_[next_++ % kRingBlocks]; }

  // Both give null unless the block is live. What they give lasts until the next call.
  const LiveBlock* find(BlockNumber number) const;
  const LiveBlock* remove(BlockNumber number) {
    if (number >= next_) return nullptr;
    if (number >= retired_) {
      uint64_t& freed = freed_in_ring_[number % kRingBlocks / 64];
      if ((freed & bit_of(number)) != 0) return nullptr;
      freed |= bit_of(number);
      return &ring_[number % kRingBlocks];
    }
    if (number / kPageBlocks != open_index_ && !open_page(number / kPageBlocks)) return nullptr;
    uint64_t& live = open_->live[number % kPageBlocks / 64];
    if ((live & bit_of(number)) == 0) return nullptr;
    live &= ~bit_of(number);
    --open_->live_count;
    return open_->place_of(number);
  }

  // The page of the latest `remove` is changed without asking who shares it. So this must precede a copy.
  void close_page();

  void for_each(const std::function<void(BlockNumber, const LiveBlock&)>& visit) const;  // by number

  size_t bytes() const;
  size_t bytes_for_a_copy() const;  // what it comes to keep on its own, once this one has moved on

 private:
  static constexpr uint64_t kRingBlocks = 8 * kPageBlocks;
  static constexpr uint64_t kPageWords = kPageBlocks / 64;
  static constexpr uint64_t kNoPage = UINT64_MAX;

  static uint64_t bit_of(BlockNumber number) { return uint64_t{1} << number % 64; }

  struct Page {
    // Gives a place to each block that `live` has, from `source(number within the page)`.
    template <typename Source>
    void pack(const Source& source);

    const LiveBlock* place_of(BlockNumber number) const {
      const size_t word = number % kPageBlocks / 64;
      return &blocks[before[word] + std::popcount(placed[word] & (bit_of(number) - 1))];
    }

    uint32_t live_count;
    uint32_t placed_count;
    std::shared_ptr<const LiveBlock[]> blocks;
    uint16_t before[kPageWords];  // the bits that are set in the earlier words of `placed`
    uint64_t placed[kPageWords];  // which numbers have a place in `blocks`
    uint64_t live[kPageWords];
  };

  bool open_page(uint64_t index);
  void retire_oldest_page();

  std::vector<LiveBlock> ring_ = std::vector<LiveBlock>(kRingBlocks);
  uint64_t freed_in_ring_[kRingBlocks / 64] = {};
  absl::flat_hash_map<uint64_t, std::shared_ptr<Page>> pages_;
  uint64_t open_index_ = kNoPage;
  Page* open_ = nullptr;
  BlockNumber next_ = 0;
  BlockNumber retired_ = 0;  // the first that is still in the ring
};

}  // namespace heapscope::trace
