#include "trace/codec/live_blocks.h"

#include <algorithm>
#include <utility>

namespace heapscope::trace {

template <typename Source>
void LiveBlocks::Page::pack(const Source& source) {
  std::shared_ptr<LiveBlock[]> packed(new LiveBlock[live_count]);
  placed_count = 0;
  for (size_t word = 0; word < kPageWords; ++word) {
    before[word] = static_cast<uint16_t>(placed_count);
    placed[word] = live[word];
    LiveBlock* next = &packed[placed_count];
    for (uint64_t left = live[word]; left != 0; left &= left - 1) *next++ = source(64 * word + std::countr_zero(left));
    placed_count += std::popcount(live[word]);
  }
  blocks = std::move(packed);
}

void LiveBlocks::skip_to(BlockNumber number) {
  while (next_ < number) {
    if (next_ % kPageBlocks == 0) {
      while (retired_ < next_) retire_oldest_page();
      next_ = retired_ = number - number % kPageBlocks;
      if (next_ == number) break;
    }
    const uint64_t count = std::min(number - next_, 64 - next_ % 64);
    freed_in_ring_[next_ % kRingBlocks / 64] |= ~uint64_t{0} >> (64 - count) << next_ % 64;
    next_ += count;
  }
}

const LiveBlock* LiveBlocks::find(BlockNumber number) const {
  if (number >= next_) return nullptr;
  if (number >= retired_) {
    return (freed_in_ring_[number % kRingBlocks / 64] & bit_of(number)) == 0 ? &ring_[number % kRingBlocks] : nullptr;
  }
  const auto page = pages_.find(number / kPageBlocks);
  if (page == pages_.end() || (page->second->live[number % kPageBlocks / 64] & bit_of(number)) == 0) return nullptr;
  return page->second->place_of(number);
}

void LiveBlocks::close_page() {
  if (open_ != nullptr && open_->live_count == 0) {
    pages_.erase(open_index_);
  } else if (open_ != nullptr && open_->live_count * 8 <= open_->placed_count) {
    const Page old = *open_;
    open_->pack([&](size_t number) { return *old.place_of(number); });
  }
  open_ = nullptr;
  open_index_ = kNoPage;
}

[[gnu::noinline]] bool LiveBlocks::open_page(uint64_t index) {
  close_page();
  const auto found = pages_.find(index);
  if (found == pages_.end()) return false;
  if (found->second.use_count() > 1) found->second = std::make_shared<Page>(*found->second);
  open_ = found->second.get();
  open_index_ = index;
  return true;
}

[[gnu::noinline]] void LiveBlocks::retire_oldest_page() {
  const size_t first = retired_ % kRingBlocks;
  Page page{};
  for (size_t word = 0; word < kPageWords; ++word) {
    page.live[word] = ~std::exchange(freed_in_ring_[first / 64 + word], 0);
    page.live_count += std::popcount(page.live[word]);
  }
  if (page.live_count > 0) {
    page.pack([&](size_t number) { return ring_[first + number]; });
    pages_[retired_ / kPageBlocks] = std::make_shared<Page>(std::move(page));
  }
  retired_ += kPageBlocks;
}

void LiveBlocks::for_each(const std::function<void(BlockNumber, const LiveBlock&)>& visit) const {
  std::vector<std::pair<uint64_t, const Page*>> pages;
  pages.reserve(pages_.size());
  for (const auto& [index, page] : pages_) pages.emplace_back(index, page.get());
  std::sort(pages.begin(), pages.end());
  for (const auto& [index, page] : pages) {
    for (size_t word = 0; word < kPageWords; ++word) {
      for (uint64_t left = page->live[word]; left != 0; left &= left - 1) {
        const BlockNumber number = index * kPageBlocks + 64 * word + std::countr_zero(left);
        visit(number, *page->place_of(number));
      }
    }
  }
  for (BlockNumber number = retired_; number < next_; ++number) {
    if (const LiveBlock* block = find(number)) visit(number, *block);
  }
}

size_t LiveBlocks::bytes() const {
  size_t bytes = 0;
  for (const auto& [index, page] : pages_) bytes += sizeof(Page) + page->placed_count * sizeof(LiveBlock);
  return bytes;
}

size_t LiveBlocks::bytes_for_a_copy() const {
  size_t bytes = ring_.size() * sizeof(LiveBlock) + pages_.capacity() * sizeof(*pages_.begin());
  for (const auto& [index, page] : pages_) {
    if (page.use_count() > 1) continue;
    bytes += sizeof(Page) + (page->blocks.use_count() > 1 ? 0 : page->placed_count * sizeof(LiveBlock));
  }
  return bytes;
}

}  // namespace heapscope::trace
