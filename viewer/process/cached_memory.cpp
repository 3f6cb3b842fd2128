#include "process/cached_memory.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

namespace heapscope::process {
namespace {

constexpr uint64_t kReadAheadPages = 16;
// A reader that jumps about a large heap would fetch each page many times. Its cache may then grow to 16 bytes a block.
constexpr uint64_t kBlocksForEachCachedPage = 256;
constexpr uint64_t kNoPage = UINT64_MAX;

}  // namespace

CachedMemory::CachedMemory(const ProcessImage& process, size_t blocks)
    : memory_(process.memory),
      mappings_(process.mappings),
      most_cached_pages_(std::bit_floor(blocks / kBlocksForEachCachedPage)) {
  make_cache(std::bit_ceil(std::clamp<size_t>(blocks / 8, 256, 4096)));
}

void CachedMemory::make_cache(size_t pages) {
  page_in_line_.assign(pages, kNoPage);
  cache_ = std::make_unique_for_overwrite<std::byte[]>(pages * kPageSize);
}

const std::byte* CachedMemory::cached_page(uint64_t page) {
  if (jumps_ > page_in_line_.size() && page_in_line_.size() < most_cached_pages_) make_cache(most_cached_pages_);
  const size_t line = page & (page_in_line_.size() - 1);
  std::byte* bytes = &cache_[line * kPageSize];
  if (page_in_line_[line] == page) return bytes;

  const Mapping* mapping = mapping_at(page * kPageSize);
  if (mapping == nullptr || !mapping->readable) return nullptr;
  // Reading an untouched page of a shared mapping would make the kernel allocate it.
  const uint64_t wanted = std::min({page == page_after_last_miss_ && !mapping->shared ? kReadAheadPages : 1,
                                    page_in_line_.size() - line, mapping->range.end / kPageSize - page});
  const uint64_t got = memory_->read(page * kPageSize, {bytes, wanted * kPageSize}) / kPageSize;
  for (uint64_t i = 0; i < wanted; i++) page_in_line_[line + i] = i < got ? page + i : kNoPage;
  jumps_ += std::exchange(page_after_last_miss_, page + got) != page;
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
