#pragma once

#include <cstdint>

#include "trace/model/ids.h"

namespace heapscope::analysis {

// A point between two events: before the first event that has reached either the time or the index.
struct Moment {
  trace::Time time = UINT64_MAX;
  uint64_t event_index = UINT64_MAX;
  bool operator==(const Moment&) const = default;
};
inline constexpr Moment kStart{0, 0};
inline constexpr Moment kEnd{};

}  // namespace heapscope::analysis
