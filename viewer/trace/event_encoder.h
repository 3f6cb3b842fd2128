#pragma once

#include <span>
#include <vector>

#include "trace/chunk.h"
#include "trace/event_model.h"
#include "trace/raw_event.h"
#include "trace/tick.h"

namespace heapscope::trace {

// Turns events into the columns of kEvents chunks.
class EventEncoder {
 public:
  // `types` has an entry for each allocation among the events, or is empty if none is named.
  void add(std::span<const RawEvent> events, std::span<const TypeId> types);

  // `ticks` reach from the end of the chunk before to the last event.
  Chunk finish_chunk(std::span<const Tick> ticks);

 private:
  Column columns_[kEventColumns];
  BlockNumber next_block_ = 0;
  ThreadId thread_ = 0;
};

}  // namespace heapscope::trace
