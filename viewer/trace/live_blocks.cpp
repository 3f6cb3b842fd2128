#include "trace/live_blocks.h"

namespace heapscope::trace {

void LiveBlocks::shrink(std::unique_ptr<Page>& page) {
  if (page->live == 0) return page.reset();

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
    uint64_t present = 0;
    for (size_t bit = 0; bit < 64; ++bit) present |= uint64_t{first[word * 64 + bit].process != kNoProcess} << bit;
    page.present[word] = present;
    for (; present != 0; present &= present - 1) first[page.live++] = first[word * 64 + std::countr_zero(present)];
  }
  page.blocks.assign(first, first + page.live);
  pages_.push_back(page.live == 0 ? nullptr : std::make_unique<Page>(std::move(page)));
}

}  // namespace heapscope::trace
