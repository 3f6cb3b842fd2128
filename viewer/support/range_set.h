#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "support/range_map.h"

namespace heapscope {

inline constexpr uint64_t kWordSize = 8;
inline constexpr uint64_t kPageSize = 4096;  // the smallest; the running kernel has platform::page_size()

// `unit` is a power of two.
constexpr uint64_t round_down(uint64_t value, uint64_t unit) { return value & ~(unit - 1); }
constexpr uint64_t round_up(uint64_t value, uint64_t unit) { return round_down(value + unit - 1, unit); }

struct Range {
  uint64_t begin = 0;
  uint64_t end = 0;

  uint64_t size() const { return end - begin; }
  bool contains(uint64_t address) const { return begin <= address && address < end; }
  bool operator==(const Range&) const = default;
};

// Empty if they have nothing in common.
inline Range overlap(Range a, Range b) {
  const uint64_t begin = std::max(a.begin, b.begin);
  return {begin, std::max(begin, std::min(a.end, b.end))};
}

// Joins the range to the last one if they touch.
inline void append_range(std::vector<Range>& ranges, Range range) {
  if (!ranges.empty() && ranges.back().end == range.begin) {
    ranges.back().end = range.end;
  } else {
    ranges.push_back(range);
  }
}

// A set of addresses.
class RangeSet : public RangeMap<Range> {
 public:
  // Removes the range, and returns those parts of it that were in the set.
  std::vector<Range> take(Range range);
};

}  // namespace heapscope
