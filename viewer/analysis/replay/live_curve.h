#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "analysis/replay/scope.h"

namespace heapscope::analysis {

struct TimeSlice {
  trace::Time end = 0;
  uint64_t peak_bytes = 0;  // the most alive within the slice, so that no spike is lost
};

// The scope's range in equal slices. Live bytes include blocks from before the range.
std::vector<TimeSlice> timeline(const trace::Reader& reader, const Scope& scope, size_t slices);

}  // namespace heapscope::analysis
