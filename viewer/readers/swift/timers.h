#pragma once

#include <span>
#include <string_view>

#include "readers/common/reader.h"

namespace heapscope::readers::swift {

inline constexpr std::string_view kTimerType = "Foundation.Timer";

// Foundation retains each Timer for its C half, and never gives that up, not even in invalidate(). This adds that
// reference. The loop is the runtime's own affair, unless the Timer's block keeps an object of the program with it.
// `timers` are those with a count that no field explains.
void add_timer_loops(Heap& heap, std::span<const NodeId> timers);

}  // namespace heapscope::readers::swift
