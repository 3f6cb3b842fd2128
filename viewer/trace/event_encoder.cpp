#include "trace/event_encoder.h"

namespace heapscope::trace {

void EventEncoder::add(std::span<const RawEvent> events, std::span<const TypeId> types) {
  const BlockNumber first_block = next_block_;
  for (const RawEvent& event : events) {
    columns_[kOperation].put(static_cast<uint64_t>(event.kind()));
    switch (event.kind()) {
      case EventKind::kAllocate:
        columns_[kEventThread].put(event.thread());
        columns_[kEventStack].put(event.stack);
        columns_[kEventSize].put(event.size);
        columns_[kEventType].put(types.empty() ? 0 : types[next_block_ - first_block]);
        ++next_block_;
        break;
      case EventKind::kFree:
        columns_[kEventDistance].put(next_block_ - event.subject);
        break;
      case EventKind::kCount:
        columns_[kEventThread].put(event.thread());
        columns_[kEventStack].put(event.stack);
        columns_[kEventDistance].put(next_block_ - event.subject);
        columns_[kEventOther].put(event.size);
        break;
      case EventKind::kProcessEnd:
        columns_[kEventOther].put(event.subject);
        break;
    }
  }
}

Chunk EventEncoder::finish_chunk(std::span<const Tick> ticks) {
  for (size_t index = 1; index < ticks.size(); ++index) {
    columns_[kTickEvents].put(ticks[index].events - ticks[index - 1].events);
    columns_[kTickTime].put(ticks[index].time - ticks[index - 1].time);
  }
  Chunk chunk{ChunkKind::kEvents};
  chunk.take_columns(columns_);
  return chunk;
}

}  // namespace heapscope::trace
