#pragma once

#include <cstddef>
#include <cstdint>

#include "trace/model/ids.h"

namespace heapscope::trace {

enum class EventKind : uint8_t { kAllocate, kFree, kCount, kProcessEnd };
inline constexpr size_t kEventKinds = 4;

// An event that waits to be encoded.
struct RawEvent {
  uint64_t size;     // kCount: the change in the high half and the count in the low one
  uint64_t subject;  // the block; for kProcessEnd, the process
  StackId stack;
  uint32_t tag;

  static uint32_t tag_of(EventKind kind, ThreadId thread) { return thread << 2 | static_cast<uint32_t>(kind); }
  EventKind kind() const { return static_cast<EventKind>(tag & 3); }
  ThreadId thread() const { return tag >> 2; }
};

}  // namespace heapscope::trace
