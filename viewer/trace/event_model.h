#pragma once

namespace heapscope::trace {

enum EventColumn {
  kTickEvents,
  kTickTime,
  kOperation,
  kEventThread,
  kEventStack,
  kEventSize,
  kEventType,
  kEventDistance,
  kEventOther,
  kEventColumns
};

}  // namespace heapscope::trace
