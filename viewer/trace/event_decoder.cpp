#include "trace/event_decoder.h"

#include "trace/event_summary.h"

namespace heapscope::trace {

EventDecoder::EventDecoder(const Catalog& catalog, BlockTypes late_names, BlockTypes snapshot_types)
    : catalog_(catalog),
      late_names_(std::move(late_names)),
      snapshot_types_(std::move(snapshot_types)),
      stack_types_(catalog.stacks.size()) {
  for (const auto& typed : catalog.stack_types) stack_types_[typed.stack] = typed.type;
}

TypeId EventDecoder::best_type(BlockNumber block, StackId stack, TypeId named) {
  if (const TypeId late = late_names_.of(block)) return late;
  if (named != 0) return named;
  if (const TypeId seen = snapshot_types_.of(block)) return seen;
  return stack_types_[stack];
}

void EventDecoder::decode_event(Event& event, Time time) {
  event = {.kind = static_cast<EventKind>(columns_[kOperation].get_below(4, "an unknown event")), .time = time};
  if (event.kind == EventKind::kProcessEnd) {
    event.process = columns_[kEventOther].get_below(catalog_.processes.size(), "an unknown process");
    return;
  }
  if (event.kind != EventKind::kFree) {
    event.thread = columns_[kEventThread].get_below(catalog_.threads.size(), "an unknown thread");
    event.process = catalog_.threads[event.thread].process;
    event.stack = columns_[kEventStack].get_below(catalog_.stacks.size(), "an unknown stack");
  }
  if (event.kind == EventKind::kAllocate) {
    event.block = live_.next_number();
    event.size = columns_[kEventSize].get();
    event.type =
        best_type(event.block, event.stack, columns_[kEventType].get_below(catalog_.types.size(), "an unknown type"));
    event.born = time;
    live_.add() = {event.size, time, event.stack, event.thread, event.type, event.process};
    return;
  }
  event.block = live_.next_number() - columns_[kEventDistance].get();
  const LiveBlock* block = live_.find(event.block);
  require(block != nullptr || event.kind == EventKind::kCount, "a free of a block that is not live");
  if (block != nullptr) {
    event.size = block->size;
    event.type = block->type;
    event.born = block->born;
  }
  if (event.kind == EventKind::kFree) {
    event.process = block->process;
    event.thread = block->thread;
    event.stack = block->stack;
    live_.remove(event.block, block);
  } else {
    const uint64_t both = columns_[kEventOther].get();
    event.change = static_cast<int32_t>(both >> 32);
    event.count = static_cast<uint32_t>(both);
  }
}

bool EventDecoder::decode(const Chunk& chunk, const Visitor& visit) {
  const uint64_t end = read_record<EventSummary>(chunk.head).tree.events;
  chunk.open_columns(columns_);
  std::vector<Event> batch(256);
  size_t filled = 0;
  uint64_t index = tick_.events;
  while (!columns_[kTickEvents].empty()) {
    const Tick next{tick_.events + columns_[kTickEvents].get(), tick_.time + columns_[kTickTime].get()};
    require(next.events >= tick_.events && next.events <= end && next.time >= tick_.time, "a tick out of order");
    const Time spacing = next.events == tick_.events ? 0 : event_spacing(tick_, next);
    while (index < next.events) {
      ++index;
      decode_event(batch[filled], next.time - (next.events - index) * spacing);
      if (++filled == batch.size() || index == end) {
        if (!visit({batch.data(), filled}, index - filled)) return false;
        filled = 0;
      }
    }
    tick_ = next;
  }
  require(index == end, "fewer events than declared");
  return true;
}

}  // namespace heapscope::trace
