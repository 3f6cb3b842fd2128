#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

#include "trace/model/ids.h"

namespace heapscope::trace {

enum class EventKind : uint8_t { kAllocate, kFree, kCount, kProcessEnd };

// An event with all that is known about its block, so that no analysis needs a table of live blocks.
// It starts as a LiveBlock does, so that the decoder copies between the two in wide moves.
struct Event {
  uint64_t size;
  Time born;
  ProcessId process;
  ThreadId thread;  // that allocated the block; for kCount, that made the call
  StackId stack;    // likewise
  TypeId type;      // the best that the whole trace knows: from a hook, else a snapshot, else the stack
  BlockNumber block;
  Time time;
  EventKind kind;
  int32_t change;     // kCount: see Writer::count
  uint32_t count;     // kCount
  ThreadId freed_by;  // kFree

  bool allocates_or_frees() const { return kind == EventKind::kAllocate || kind == EventKind::kFree; }
};

// Small enough that a batch is still in the first-level cache when it is visited.
inline constexpr size_t kLongestBatch = 256;

using EventVisitor = std::function<bool(std::span<const Event> batch, uint64_t first_index)>;

// Known without reading the events.
struct Totals {
  uint64_t events = 0;
  uint64_t allocations = 0;
  uint64_t bytes = 0;
  uint64_t frees = 0;
  uint64_t freed_bytes = 0;
  uint64_t count_events = 0;
  uint64_t peak_bytes = 0;
  uint64_t peak_event_index = 0;  // how many events of the trace had happened at the peak
  Time peak_time = 0;
};

}  // namespace heapscope::trace
