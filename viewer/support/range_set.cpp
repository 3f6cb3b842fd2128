#include "support/range_set.h"

namespace heapscope {

std::vector<Range> RangeSet::take(Range range) {
  std::vector<Range> taken;
  remove(range.begin, range.end, [&](uint64_t begin, uint64_t end) { taken.push_back({begin, end}); });
  return taken;
}

}  // namespace heapscope
