#pragma once

#include <cstdint>

#include "trace/model/ids.h"

namespace heapscope::trace {

// The first `events` events of the trace had happened by `time`, and no others.
struct Tick {
  uint64_t events = 0;
  Time time = 0;
};

// The events between two ticks are this far apart, and the last of them falls on the later tick.
inline Time event_spacing(const Tick& earlier, const Tick& later) {
  return (later.time - earlier.time) / (later.events - earlier.events);
}

}  // namespace heapscope::trace
