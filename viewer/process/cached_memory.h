#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <deque>
#include <future>
#include <memory>
#include <span>
#include <vector>

#include "process/image.h"
#include "process/mapping.h"
#include "support/range_set.h"

namespace heapscope::process {

// The mappings of a stopped process, and careful ways to read them.
class CachedMemory {
 public:
  // The cache is sized for a heap of so many blocks.
  explicit CachedMemory(const ProcessImage& process, size_t blocks = 0);

  std::span<const Mapping> mappings() const { return mappings_; }
  const Mapping* mapping_at(uint64_t address) const { return find_mapping(mappings_, address); }

  // For small reads near each other: goes through a cache of pages.
  bool read(uint64_t address, std::span<std::byte> into) {
    const size_t line = line_of(address / kPageSize);
    if (page_in_line_[line] != address / kPageSize || address % kPageSize + into.size() > kPageSize) {
      return read_pages(address, into);
    }
    if (!into.empty()) std::memcpy(into.data(), &cache_[line * kPageSize + address % kPageSize], into.size());
    return true;
  }

  bool is_cached(uint64_t address) const { return page_in_line_[line_of(address / kPageSize)] == address / kPageSize; }

  // The readable parts of a range without the pages that the program never wrote, as far as the kernel tells.
  std::vector<Range> written_parts(Range range) const;

  // Until this returns, another thread may be reading the process's memory.
  void finish_reading_ahead();

 private:
  // Pages that another thread is reading into the cache.
  struct Window {
    uint64_t first_page, pages;
    std::future<uint64_t> pages_read;
  };

  void make_cache(size_t pages);
  size_t line_of(uint64_t page) const { return page & (page_in_line_.size() - 1); }
  uint64_t pages_to_read(uint64_t first_page, uint64_t most) const;
  void note_read(uint64_t first_page, uint64_t pages);
  void read_ahead(uint64_t first_page);
  void finish_window();
  bool read_pages(uint64_t address, std::span<std::byte> into);
  const std::byte* cached_page(uint64_t page);

  Memory* memory_;
  std::vector<Mapping> mappings_;

  size_t most_cached_pages_;
  std::vector<uint64_t> page_in_line_;  // a power of two of them; few for a small process
  std::unique_ptr<std::byte[]> cache_;  // page number N is in line N modulo their number
  uint64_t page_after_last_miss_ = 0;
  uint64_t jumps_ = 0;            // misses of any other page
  uint64_t misses_in_order_ = 0;  // since the last jump
  std::deque<Window> windows_;    // by address; comes after the cache, so that their threads end before it does
};

}  // namespace heapscope::process
