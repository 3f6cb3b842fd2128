#include "trace/live_blocks.h"

#include <bit>

namespace heapscope::trace {

LiveBlock* LiveBlocks::find_retired(BlockNumber number) {
  Page* page = pages_[number / kPageBlocks].get();
  if (page == nullptr) return nullptr;
  const size_t word = number % kPageBlocks / 64;
  const uint64_t bit = uint64_t{1} << number % 64;
  if ((page->present[word] & bit) == 0) return nullptr;
  return &page->blocks[page->before[word] + std::popcount(page->present[word] & (bit - 1))];
}

void LiveBlocks::remove_retired(BlockNumber number) {
  std::unique_ptr<Page>& page = pages_[number / kPageBlocks];
  if (--page->live == 0) return page.reset();
  if (page->live * 8 > page->blocks.size()) return;

  std::vector<LiveBlock> kept;
  kept.reserve(page->live);
  const LiveBlock* block = page->blocks.data();
  for (size_t word = 0; word < kPageBlocks / 64; ++word) {
    page->before[word] = static_cast<uint16_t>(kept.size());
    for (uint64_t left = page->present[word]; left != 0; left &= left - 1, ++block) {
      if (block->process != kNoProcess) {
        kept.push_back(*block);
      } else {
        page->present[word] ^= left & -left;
      }
    }
  }
  page->blocks = std::move(kept);
}

void LiveBlocks::retire_oldest_page() {
  LiveBlock* const first = &ring_[retired_ % kRingBlocks];
  retired_ += kPageBlocks;
  Page page{};
  for (size_t word = 0; word < kPageBlocks / 64; ++word) {
    page.before[word] = static_cast<uint16_t>(page.live);
    for (size_t bit = 0; bit < 64; ++bit) {
      const LiveBlock block = first[word * 64 + bit];
      const uint64_t live = block.process != kNoProcess;
      first[page.live] = block;
      page.present[word] |= live << bit;
      page.live += live;
    }
  }
  page.blocks.assign(first, first + page.live);
  pages_.push_back(page.live == 0 ? nullptr : std::make_unique<Page>(std::move(page)));
}

}  // namespace heapscope::trace
