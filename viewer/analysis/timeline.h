#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "analysis/allocations.h"

namespace heapscope::analysis {

struct TimeSlice {
  trace::Time begin = 0;
  trace::Time end = 0;
  Amount allocated;
  uint64_t peak_bytes = 0;        // the most alive within the slice, so that no spike is lost
  uint64_t end_bytes = 0;         // alive when it ends
  std::vector<uint64_t> stacked;  // `peak_bytes` divided among the keys, then all others
};

// The scope's range in equal slices. Live bytes include blocks from before the range.
// `keys` are the groups of `by` to show apart, such as the largest categories.
std::vector<TimeSlice> timeline(const trace::Reader& reader, const Calls& calls, const Scope& scope, size_t slices,
                                GroupBy by = GroupBy::kCategory, const std::vector<uint64_t>& keys = {});

}  // namespace heapscope::analysis
