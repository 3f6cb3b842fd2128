#include "support/range_set.h"

#include <algorithm>

namespace heapscope {

void RangeSet::add(Range range) {
  if (range.begin >= range.end) return;
  take(range);
  begin_by_end_[range.end] = range.begin;
}

bool RangeSet::contains(uint64_t address) const {
  const auto next = begin_by_end_.upper_bound(address);
  return next != begin_by_end_.end() && next->second <= address;
}

std::vector<Range> RangeSet::take(Range range) {
  std::vector<Range> taken;
  if (range.begin >= range.end) return taken;
  auto next = begin_by_end_.upper_bound(range.begin);
  while (next != begin_by_end_.end() && next->second < range.end) {
    const Range held{next->second, next->first};
    taken.push_back({std::max(held.begin, range.begin), std::min(held.end, range.end)});
    if (held.begin < range.begin) begin_by_end_[range.begin] = held.begin;
    if (held.end > range.end) {
      next->second = range.end;
      break;
    }
    next = begin_by_end_.erase(next);
  }
  return taken;
}

}  // namespace heapscope
