#include "process/cached_memory.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>
#include <utility>

#include "support/memory_guard.h"

namespace heapscope::process {
namespace {

constexpr uint64_t kPagesInOrder = 16;  // the most that are read at once where a reader goes through memory in order
// A long sweep would spend half of its time in the kernel's copying, so other threads do that ahead of it.
constexpr uint64_t kMissesOfSweep = 32, kWindowPages = 512, kWindows = 3, kUsualCachedPages = 4096;
// A reader that jumps about a large heap would fetch each page many times. Its cache may then grow to 16 bytes a block.
constexpr uint64_t kBlocksForEachCachedPage = 256, kJumpsForEachCachedPage = 8;
constexpr uint64_t kNoPage = UINT64_MAX;

uint64_t affordable_pages() { return std::bit_floor(MemoryGuard::room() / 16 / kPageSize); }

}  // namespace

CachedMemory::CachedMemory(const ProcessImage& process, size_t blocks)
    : memory_(process.memory),
      mappings_(process.mappings),
      most_cached_pages_(std::min(std::bit_floor(blocks / kBlocksForEachCachedPage), affordable_pages())) {
  make_cache(std::bit_ceil(std::max<size_t>(std::min({blocks / 32, kUsualCachedPages, affordable_pages()}), 256)));
}

void CachedMemory::make_cache(size_t pages) {
  finish_reading_ahead();
  page_in_line_.assign(pages, kNoPage);
  cache_ = std::make_unique_for_overwrite<std::byte[]>(pages * kPageSize);
}

uint64_t CachedMemory::pages_to_read(uint64_t first_page, uint64_t most) const {
  const Mapping* mapping = mapping_at(first_page * kPageSize);
  if (mapping == nullptr || !mapping->readable) return 0;
  // Reading an untouched page of a shared mapping would make the kernel allocate it.
  if (mapping->shared) return 1;
  return std::min({most, page_in_line_.size() - line_of(first_page), mapping->range.end / kPageSize - first_page});
}

void CachedMemory::note_read(uint64_t first_page, uint64_t pages) {
  std::iota(&page_in_line_[line_of(first_page)], &page_in_line_[line_of(first_page)] + pages, first_page);
}

void CachedMemory::read_ahead(uint64_t first_page) {
  while (windows_.size() < kWindows) {
    if (!windows_.empty()) first_page = windows_.back().first_page + windows_.back().pages;
    const uint64_t pages = pages_to_read(first_page, kWindowPages);
    if (pages <= 1) return;
    std::fill_n(&page_in_line_[line_of(first_page)], pages, kNoPage);
    const std::span lines(&cache_[line_of(first_page) * kPageSize], pages * kPageSize);
    const auto read = [=, memory = memory_] { return memory->read(first_page * kPageSize, lines) / kPageSize; };
    windows_.push_back({first_page, pages, std::async(read)});
  }
}

void CachedMemory::finish_window() {
  Window window = std::move(windows_.front());
  windows_.pop_front();
  note_read(window.first_page, window.pages_read.get());
}

void CachedMemory::finish_reading_ahead() {
  while (!windows_.empty()) finish_window();
}

const std::byte* CachedMemory::cached_page(uint64_t page) {
  if (jumps_ > kJumpsForEachCachedPage * most_cached_pages_ && page_in_line_.size() < most_cached_pages_) {
    make_cache(most_cached_pages_);
  }
  const size_t line = line_of(page);
  std::byte* bytes = &cache_[line * kPageSize];
  if (page_in_line_[line] == page) return bytes;
  if (!windows_.empty() && page - windows_.front().first_page < windows_.front().pages) {
    const uint64_t next = windows_.front().first_page + windows_.front().pages;
    finish_window();
    read_ahead(next);
    if (page_in_line_[line] == page) return bytes;
  }

  const bool is_in_order = page == page_after_last_miss_;
  const uint64_t wanted = pages_to_read(page, is_in_order ? std::min(misses_in_order_ + 1, kPagesInOrder) : 1);
  if (wanted == 0) return nullptr;
  const auto shares_lines = [&](const Window& window) {
    return line < line_of(window.first_page) + window.pages && line_of(window.first_page) < line + wanted;
  };
  if (std::ranges::any_of(windows_, shares_lines)) finish_reading_ahead();
  std::fill_n(&page_in_line_[line], wanted, kNoPage);
  const uint64_t got = memory_->read(page * kPageSize, {bytes, wanted * kPageSize}) / kPageSize;
  note_read(page, got);
  page_after_last_miss_ = page + got;
  jumps_ += !is_in_order;
  misses_in_order_ = is_in_order ? misses_in_order_ + 1 : 0;
  if (got > 0 && misses_in_order_ >= kMissesOfSweep && page_in_line_.size() >= kUsualCachedPages) {
    finish_reading_ahead();
    read_ahead(page + got);
  }
  return got > 0 ? bytes : nullptr;
}

bool CachedMemory::read_pages(uint64_t address, std::span<std::byte> into) {
  while (!into.empty()) {
    const std::byte* page = cached_page(address / kPageSize);
    if (page == nullptr) return false;
    const size_t size = std::min(into.size(), kPageSize - address % kPageSize);
    std::memcpy(into.data(), page + address % kPageSize, size);
    into = into.subspan(size);
    address += size;
  }
  return true;
}

std::vector<Range> CachedMemory::written_parts(Range range) const {
  std::vector<Range> parts;
  for (const Mapping& mapping : mappings_from(mappings_, range.begin)) {
    if (mapping.range.begin >= range.end) break;
    if (mapping.readable) memory_->add_written_parts(mapping, overlap(range, mapping.range), parts);
  }
  return parts;
}

}  // namespace heapscope::process
