#pragma once

#include <bit>
#include <cstdint>
#include <memory>
#include <vector>

#include "trace/ids.h"

namespace heapscope::trace {

struct LiveBlock {
  uint64_t size;
  Time born;
  ProcessId process;  // kNoProcess once it is freed
  ThreadId thread;
  StackId stack;
  TypeId type;
};

// The live blocks of a replay, by number, without hashing. Most blocks die young, in a ring that stays in the cache.
// Those that outlive it move to pages, which shrink as their blocks die.
class LiveBlocks {
 public:
  BlockNumber next_number() const { return next_; }

  // The place of the next block, for the caller to fill.
  LiveBlock& add() {
    if (next_ % kPageBlocks == 0 && next_ >= kRingBlocks) [[unlikely]]
      retire_oldest_page();
    return ring_[next_++ % kRingBlocks];
  }

  // Null unless the block is live.
  const LiveBlock* find(BlockNumber number) {
    if (number >= next_) return nullptr;
    LiveBlock* block = number >= retired_ ? &ring_[number % kRingBlocks] : find_retired(number);
    return block != nullptr && block->process != kNoProcess ? block : nullptr;
  }

  // `block` is what `find` has just given for `number`.
  void remove(BlockNumber number, const LiveBlock* block) {
    const_cast<LiveBlock*>(block)->process = kNoProcess;
    if (number >= retired_) return;
    std::unique_ptr<Page>& page = pages_[number / kPageBlocks];
    if (--page->live * 8 <= page->blocks.size()) shrink(page);
  }

 private:
  static constexpr uint64_t kPageBlocks = 1024;
  static constexpr uint64_t kRingBlocks = 8 * kPageBlocks;

  struct Page {
    uint64_t present[kPageBlocks / 64];  // which numbers have a place in `blocks`
    uint16_t before[kPageBlocks / 64];   // the bits that are set in the earlier words
    uint32_t live;
    std::vector<LiveBlock> blocks;
  };

  LiveBlock* find_retired(BlockNumber number) {
    Page* page = pages_[number / kPageBlocks].get();
    const size_t word = number % kPageBlocks / 64;
    const uint64_t bit = uint64_t{1} << number % 64;
    if (page == nullptr || (page->present[word] & bit) == 0) return nullptr;
    return &page->blocks[page->before[word] + std::popcount(page->present[word] & (bit - 1))];
  }

  static void shrink(std::unique_ptr<Page>& page);
  void retire_oldest_page();

  std::vector<LiveBlock> ring_ = std::vector<LiveBlock>(kRingBlocks);
  std::vector<std::unique_ptr<Page>> pages_;  // null once all its blocks are dead
  BlockNumber next_ = 0;
  BlockNumber retired_ = 0;  // the first that is still in the ring
};

}  // namespace heapscope::trace
