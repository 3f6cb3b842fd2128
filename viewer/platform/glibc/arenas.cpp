#include "platform/glibc/arenas.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>

// An arena's fields before `top` differ between versions, so all are found from its last bin:
//
//   lock, flags, fast bins | top | last_remainder | 127 bins | binmap | next | 2 words | system_mem
namespace heapscope::platform::glibc {
namespace {

constexpr uint64_t kBinSize = 16;
constexpr uint64_t kTopBeforeLastBin = 127 * kBinSize;
constexpr uint64_t kNextAfterLastBin = 32, kSystemBytesAfterLastBin = 56, kEndAfterLastBin = 72;
constexpr uint64_t kLargestHeadBeforeTop = 128;

constexpr uint64_t kChunkHeaderSize = 16, kChunkAlignment = 16;
constexpr uint64_t kPreviousInUse = 1, kIsMapped = 2, kChunkFlags = 7;

// An empty bin is two words that both point 16 bytes before the first. The last bin is never used.
bool is_empty_bin(uint64_t bin, uint64_t first, uint64_t second) { return first == bin - kBinSize && second == first; }

// The other arenas, if their ring closes when each has its last bin at this offset.
std::optional<std::vector<uint64_t>> follow_arenas(const Memory& memory, uint64_t main_arena, uint64_t last_bin) {
  std::vector<uint64_t> others;
  absl::flat_hash_set<uint64_t> seen;
  for (uint64_t arena = main_arena; (arena = memory.at(arena + last_bin + kNextAfterLastBin)) != main_arena;) {
    const uint64_t bin = arena + last_bin;
    if (!is_empty_bin(bin, memory.at(bin), memory.at(bin + kWordSize)) || !seen.insert(arena).second) return {};
    others.push_back(arena);
  }
  return others;
}

// A heap lies at a multiple of its greatest size, which is 64 MiB or four huge pages. The newest has the top chunk.
// In the oldest, the arena itself lies between the header and the chunks.
bool add_heaps(const Memory& memory, uint64_t arena, uint64_t last_bin, Arenas& arenas) {
  const uint64_t top = memory.at(last_bin - kTopBeforeLastBin);
  struct Header {
    uint64_t arena, previous, size, accessible_size;
  };
  for (const uint64_t alignment : {uint64_t{64} << 20, uint64_t{8} << 20, uint64_t{4} << 30}) {
    const uint64_t newest = round_down(top, alignment);
    if (const auto header = memory.at<Header>(newest); header.arena != arena || top - newest >= header.size) continue;
    absl::flat_hash_set<uint64_t> seen;
    uint64_t bytes = 0;
    for (uint64_t base = newest; base != 0;) {
      const auto header = memory.at<Header>(base);
      if (header.arena != arena || header.size > header.accessible_size || header.accessible_size > alignment ||
          !seen.insert(base).second) {
        return false;
      }
      arenas.heaps.push_back({base, base + header.accessible_size});
      const uint64_t first = header.previous != 0 ? base + arena % kPageSize : last_bin + kEndAfterLastBin;
      arenas.runs.push_back({overlap({base, base + header.size}, {round_up(first, kChunkAlignment), UINT64_MAX}), top});
      bytes += header.size;
      base = header.previous;
    }
    return bytes == memory.at(last_bin + kSystemBytesAfterLastBin);
  }
  return false;
}

Arena describe_arena(const Memory& memory, uint64_t address, uint64_t top) {
  constexpr uint64_t kFlagsOffset = 4, kIsNotContiguous = 2, kFastBinsSize = 10 * kWordSize;
  return {address,
          {top - address > kFastBinsSize ? top - kFastBinsSize : top, top},
          (memory.at<uint32_t>(address + kFlagsOffset) & kIsNotContiguous) == 0};
}

// A piece of the main arena ends with the top chunk, or with a fence: a chunk that is a bare header.
std::optional<uint64_t> end_of_chunks(const Memory& memory, Range range, uint64_t top) {
  for (uint64_t chunk = range.begin; chunk < range.end;) {
    const uint64_t size = memory.at(chunk + kWordSize) & ~kPreviousInUse;
    if (size == 0 || size % kChunkAlignment != 0 || size > range.end - chunk) break;
    const bool may_be_last = chunk == top || size == kChunkHeaderSize;
    chunk += size;
    if (may_be_last && chunk % kPageSize == 0) return chunk;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Arenas> read_arenas(const Memory& memory, Range libc_data) {
  const std::vector<uint64_t> words = memory.words(libc_data);
  for (size_t i = words.size(); i >= 2; i--) {
    const uint64_t last_bin = round_down(libc_data.begin, kWordSize) + (i - 2) * kWordSize;
    if (!is_empty_bin(last_bin, words[i - 2], words[i - 1])) continue;
    const uint64_t top = last_bin - kTopBeforeLastBin;
    for (uint64_t main = top - kWordSize; main >= top - kLargestHeadBeforeTop; main -= kWordSize) {
      const std::optional<std::vector<uint64_t>> others = follow_arenas(memory, main, last_bin - main);
      if (!others) continue;
      Arenas arenas = {{main, last_bin + kBinSize}, memory.at(top), memory.at(last_bin + kSystemBytesAfterLastBin)};
      arenas.all.push_back(describe_arena(memory, main, top));
      for (const uint64_t arena : *others) {
        arenas.all.push_back(describe_arena(memory, arena, arena + (top - main)));
        arenas.has_all_heaps &= add_heaps(memory, arena, arena + (last_bin - main), arenas);
      }
      return arenas;
    }
  }
  return std::nullopt;
}

std::vector<Range> find_mapped_main_arena(const Memory& memory, const Arenas& arenas, uint64_t bytes,
                                          std::span<const Range> candidates) {
  // The pieces are mostly neighbours, so the search seldom gets beyond the range that has the newest.
  std::vector<Range> ranges(candidates.begin(), candidates.end());
  std::stable_partition(ranges.begin(), ranges.end(), [&](Range range) { return range.contains(arenas.main_top); });
  constexpr uint64_t kMostMisses = 1 << 16;
  uint64_t misses = 0;
  std::vector<Range> pieces;
  for (const Range range : ranges) {
    for (uint64_t page = round_up(range.begin, kPageSize); page < range.end && bytes > 0 && misses < kMostMisses;) {
      const uint64_t header = memory.at(page) == 0 ? memory.at(page + kWordSize) : 0;
      const uint64_t size = header & ~kChunkFlags;
      const bool may_be_first = (header & kChunkFlags) == kPreviousInUse;
      if (const auto end = may_be_first ? end_of_chunks(memory, {page, range.end}, arenas.main_top) : std::nullopt) {
        pieces.push_back({page, *end});
        bytes -= std::min(bytes, *end - page);
        page = *end;
      } else if ((header & kChunkFlags) == kIsMapped && size >= kPageSize && size <= range.end - page) {
        page += round_up(size, kPageSize);  // a large block with a mapping of its own
      } else {
        page += kPageSize;
        ++misses;
      }
    }
  }
  return pieces;
}

}  // namespace heapscope::platform::glibc
