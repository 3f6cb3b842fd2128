#include "process/cached_memory.h"

#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

namespace heapscope::process {
namespace {

// Bits of an entry of /proc/PID/pagemap.
constexpr uint64_t kPagePresent = 1ULL << 63;
constexpr uint64_t kPageSwapped = 1ULL << 62;
constexpr uint64_t kPageOfFile = 1ULL << 61;

// A page of a shared mapping can hold data although this process has no entry for it, so only a huge one is thinned.
constexpr uint64_t kLargestWholeSharedMapping = 64 << 20;

// A program may keep data where it has taken its own access away. A larger such mapping is only a reservation.
constexpr uint64_t kLargestLockedMapping = 16 << 20;

constexpr uint64_t kReadAheadPages = 16;
// A reader that jumps about a large heap would fetch each page many times. Its cache may then grow to about the size of
// the graph itself.
constexpr uint64_t kBlocksForEachCachedPage = 48;
constexpr uint64_t kNoPage = UINT64_MAX;

bool is_device(std::string_view name) {
  return (name.starts_with("/dev/") && !name.starts_with("/dev/zero") && !name.starts_with("/dev/shm/") &&
          !name.starts_with("/dev/hugepages/")) ||
         name.starts_with("/sys/") || name.starts_with("anon_inode:") || name.starts_with("/dmabuf") ||
         name.starts_with("[vvar");
}

// By way of a thread, because the files of the process are empty once its main thread has ended. The page of that
// thread's descriptor was written, which tells a map that says nothing from one that can be trusted.
Descriptor open_page_map(const ProcessImage& process) {
  if (process.threads.empty()) return {};
  const StoppedThread& thread = process.threads.front();
  Descriptor file = open_for_reading(fmt::format("/proc/{}/task/{}/pagemap", process.pid, thread.tid));
  uint64_t entry = 0;
  if (pread(file.get(), &entry, sizeof entry, thread.thread_pointer / kPageSize * sizeof entry) != sizeof entry ||
      (entry & (kPagePresent | kPageSwapped)) == 0) {
    return {};
  }
  return file;
}

void append_range(std::vector<Range>& ranges, Range range) {
  if (!ranges.empty() && ranges.back().end == range.begin) {
    ranges.back().end = range.end;
  } else {
    ranges.push_back(range);
  }
}

}  // namespace

std::vector<Mapping> parse_mappings(const std::string& maps) {
  std::vector<Mapping> mappings;
  for (const auto& view : absl::StrSplit(maps, '\n')) {
    std::optional<Mapping> mapping = parse_maps_line(std::string(view));
    if (!mapping) continue;
    const bool is_locked_away = mapping->anonymous && mapping->range.size() <= kLargestLockedMapping;
    mapping->readable = (mapping->readable || is_locked_away) && !is_device(mapping->name);
    mappings.push_back(std::move(*mapping));
  }
  return mappings;
}

CachedMemory::CachedMemory(const ProcessImage& process, size_t blocks)
    : memory_(process.memory),
      mappings_(parse_mappings(process.maps)),
      page_map_(open_page_map(process)),
      most_cached_pages_(std::bit_ceil(blocks / kBlocksForEachCachedPage)) {
  make_cache(std::bit_ceil(std::clamp<size_t>(blocks / 8, 256, 16384)));
}

void CachedMemory::make_cache(size_t pages) {
  page_in_line_.assign(pages, kNoPage);
  cache_ = std::make_unique_for_overwrite<std::byte[]>(pages * kPageSize);
}

std::vector<Mapping>::const_iterator CachedMemory::first_mapping_past(uint64_t address) const {
  return std::partition_point(mappings_.begin(), mappings_.end(),
                              [&](const Mapping& mapping) { return mapping.range.end <= address; });
}

const Mapping* CachedMemory::mapping_at(uint64_t address) const {
  const auto mapping = first_mapping_past(address);
  return mapping != mappings_.end() && mapping->range.contains(address) ? &*mapping : nullptr;
}

const std::byte* CachedMemory::cached_page(uint64_t page) {
  if (jumps_ > page_in_line_.size() && page_in_line_.size() < most_cached_pages_) make_cache(most_cached_pages_);
  const size_t line = page & (page_in_line_.size() - 1);
  std::byte* bytes = &cache_[line * kPageSize];
  if (page_in_line_[line] == page) return bytes;

  const Mapping* mapping = mapping_at(page * kPageSize);
  if (mapping == nullptr || !mapping->readable) return nullptr;
  const uint64_t wanted = std::min({page == page_after_last_miss_ ? kReadAheadPages : 1, page_in_line_.size() - line,
                                    mapping->range.end / kPageSize - page});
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
  for (auto mapping = first_mapping_past(range.begin); mapping != mappings_.end(); ++mapping) {
    if (mapping->range.begin >= range.end) break;
    if (!mapping->readable) continue;
    const Range part{std::max(range.begin, mapping->range.begin), std::min(range.end, mapping->range.end)};
    if (!page_map_ || (mapping->shared && mapping->range.size() <= kLargestWholeSharedMapping)) {
      append_range(parts, part);
    } else {
      add_written_pages(part, mapping->shared, parts);
    }
  }
  return parts;
}

void CachedMemory::add_written_pages(Range range, bool shared, std::vector<Range>& parts) const {
  std::array<uint64_t, 4096> entries;
  const uint64_t last_page = (range.end - 1) / kPageSize;
  for (uint64_t page = range.begin / kPageSize; page <= last_page;) {
    const size_t wanted = std::min<uint64_t>(entries.size(), last_page - page + 1);
    const ssize_t got = pread(page_map_.get(), entries.data(), wanted * kWordSize, page * kWordSize);
    if (got <= 0) return append_range(parts, {std::max(range.begin, page * kPageSize), range.end});
    for (const uint64_t entry : std::span(entries.data(), got / kWordSize)) {
      // A written page of a private mapping is no longer the file's.
      if ((entry & (kPagePresent | kPageSwapped)) != 0 && (shared || (entry & kPageOfFile) == 0)) {
        append_range(parts, {std::max(range.begin, page * kPageSize), std::min(range.end, (page + 1) * kPageSize)});
      }
      page++;
    }
  }
}

}  // namespace heapscope::process
