#include "trace/event_decoder.h"

#include <algorithm>

#include "trace/event_summary.h"

namespace heapscope::trace {
namespace {

// Small enough that a batch is still in the first-level cache when it is visited.
constexpr size_t kReplayBatch = 256;

}  // namespace

EventDecoder::EventDecoder(const Catalog& catalog, BlockTypes late_names, BlockTypes snapshot_types)
    : catalog_(catalog),
      late_names_(std::move(late_names)),
      snapshot_types_(std::move(snapshot_types)),
      stack_count_(catalog.stacks.size()),
      type_count_(catalog.types.size()) {
  if (!catalog.stack_types.empty()) stack_types_.resize(stack_count_);
  for (const auto& typed : catalog.stack_types) stack_types_[typed.stack] = typed.type;
}

inline TypeId EventDecoder::best_type(BlockNumber block, StackId stack, TypeId named) {
  if (const TypeId late = late_names_.of(block)) return late;
  if (named != 0) return named;
  if (const TypeId seen = snapshot_types_.of(block)) return seen;
  return stack_types_.empty() ? 0 : stack_types_[stack];
}

inline StackId EventDecoder::decode_stack(Lane& lane, unsigned code) {
  require(turn_process_ != kNoProcess, "an unknown thread");
  LastTwo<StackId>& next = model_.habits_of(lane.stack).next_stack;
  const unsigned guess = code % 4;
  if (guess == kLatestStack) return lane.stack = next.latest;
  if (guess == kEarlierStack) {
    lane.stack = next.earlier;
  } else if (guess == kStackIsNew) {
    lane.stack = model_.newest_stack += static_cast<StackId>(columns_[kNewStack].get());
  } else {
    columns_[kOldStack].get_delta(lane.stack);
  }
  require(lane.stack < stack_count_, "an unknown stack");
  next.see(lane.stack);
  return lane.stack;
}

inline void EventDecoder::decode_allocation(Lane& lane, unsigned code, Event& event) {
  const StackId stack = decode_stack(lane, code);
  Habits& habits = model_.habits_of(stack);
  if (const unsigned guess = code / 4 % 4; guess != kLatestSize) {
    habits.size.see(guess == kEarlierSize   ? habits.size.earlier
                    : guess == kSizeIsSmall ? columns_[kSmallSize].get_byte()
                                            : columns_[kLargeSize].get());
  }
  if (code >= token::kOtherType) habits.type = columns_[kNamedType].get_below(type_count_, "an unknown type");

  const BlockNumber block = live_.next_number();
  const TypeId type = type_count_ == 1 ? 0 : best_type(block, stack, habits.type);
  const uint64_t size = habits.size.latest;
  const Time time = event.time;
  const ThreadId thread = model_.thread.latest;
  const ProcessId process = turn_process_;
  event = {EventKind::kAllocate, 0, 0, process, thread, stack, type, size, block, time, time};
  live_.add() = {size, time, process, thread, stack, type};
  lane.add_block(block);
}

inline BlockNumber EventDecoder::decode_block(Lane& lane, unsigned code) {
  if (code < token::kRecentStep) {
    const unsigned distance = code < token::kRecent
                                  ? code - token::kNear
                                  : (code - token::kRecent) << 8 | columns_[kRecentDistance].get_byte();
    const unsigned slot = lane.slot_at(distance);
    lane.see_recent(slot, distance);
    return lane.recent[slot];
  }
  if (code < token::kFar) {
    lane.recent_cursor += protozero::decode_zigzag32(code - token::kRecentStep);
    return lane.recent[lane.recent_cursor %= Lane::kRecentBlocks];
  }
  if (code == token::kFar) {
    lane.see_far(live_.next_number() - columns_[kFarDistance].get(), token::kCursors - 1, 0);
    return lane.far_cursors[0];
  }
  require(code < token::kEnd, "an unknown event");
  const bool jumps = code < token::kFarStep;
  const unsigned cursor = jumps ? code - token::kFarJump : (code - token::kFarStep) / token::kSmallSteps;
  const uint64_t step = jumps ? columns_[kFarDistance].get() : (code - token::kFarStep) % token::kSmallSteps;
  const BlockNumber block = lane.far_cursors[cursor] + protozero::decode_zigzag64(step);
  lane.see_far(block, cursor, step);
  return block;
}

inline void EventDecoder::decode_free(Lane& lane, unsigned code, Event& event) {
  const BlockNumber number = decode_block(lane, code);
  const LiveBlock* block = live_.find(number);
  require(block != nullptr, "a free of a block that is not live");
  event = {EventKind::kFree, 0,           0,      block->process, block->thread, block->stack,
           block->type,      block->size, number, event.time,     block->born};
  live_.remove(number, block);
}

void EventDecoder::decode_count(Lane& lane, unsigned code, unsigned block_code, Event& event) {
  const StackId stack = decode_stack(lane, code);
  LastTwo<uint64_t>& value = model_.habits_of(stack).size;
  if (const unsigned guess = code / 4 % 4; guess == kEarlierSize) {
    value.see(value.earlier);
  } else if (guess != kLatestSize) {
    const uint64_t change = protozero::decode_zigzag64(columns_[kCountValue].get());
    auto count = static_cast<uint32_t>(value.latest);
    value.see(change << 32 | columns_[kCountValue].get_delta(count));
  }
  require(block_code >= token::kNear, "an unknown event");
  const BlockNumber number = decode_block(lane, block_code);
  require(number < live_.next_number(), "a count of an unknown block");

  // A release may be reported after the free that it caused.
  const LiveBlock* found = live_.find(number);
  const LiveBlock block = found != nullptr ? *found : LiveBlock{};
  event = {EventKind::kCount,
           static_cast<int32_t>(value.latest >> 32),
           static_cast<uint32_t>(value.latest),
           turn_process_,
           model_.thread.latest,
           stack,
           block.type,
           block.size,
           number,
           event.time,
           block.born};
}

void EventDecoder::start_turn() {
  const uint64_t turn = columns_[kTurn].get();
  model_.thread.see(turn % 2 == 0 ? model_.thread.earlier : static_cast<ThreadId>(columns_[kTurnThread].get()));
  turn_left_ = turn / 2;
  const ThreadId thread = model_.thread.latest;
  turn_process_ = thread < catalog_.threads.size() ? catalog_.threads[thread].process : kNoProcess;
}

// `time` is that of the event before the first.
void EventDecoder::decode_events(std::span<Event> events, Time time, Time spacing) {
  while (!events.empty()) {
    if (turn_left_ == 0) start_turn();
    const size_t count = std::min<uint64_t>(events.size(), turn_left_);
    const unsigned lane_index = model_.thread.latest % EventModel::kLanes;
    Lane& lane = model_.lanes[lane_index];
    ColumnCursor tokens = tokens_[lane_index];
    for (Event& event : events.first(count)) {
      event.time = time += spacing;
      const unsigned code = tokens.get_byte();
      if (code < token::kCount) {
        decode_allocation(lane, code, event);
      } else if (code >= token::kNear) {
        decode_free(lane, code, event);
      } else if (code < token::kProcessEnd) {
        decode_count(lane, code, tokens.get_byte(), event);
      } else {
        const ProcessId process = columns_[kEndedProcess].get_below(catalog_.processes.size(), "an unknown process");
        event = {.kind = EventKind::kProcessEnd, .process = process, .time = time};
      }
    }
    tokens_[lane_index] = tokens;
    turn_left_ -= count;
    events = events.subspan(count);
  }
}

void EventDecoder::open_lanes(const Chunk& chunk) {
  std::string_view left = chunk.column(kTokens);
  for (ColumnCursor& tokens : tokens_) {
    const size_t length = columns_[kLaneLength].get_below(left.size() + 1, "a lane that is too long");
    tokens = ColumnCursor(left.substr(0, length));
    left.remove_prefix(length);
  }
}

bool EventDecoder::decode(const Chunk& chunk, const Visitor& visit) {
  const auto summary = read_record<EventSummary>(chunk.head);
  const uint64_t end = summary.tree.events;
  chunk.open_columns(columns_);
  open_lanes(chunk);

  Event batch[kReplayBatch];
  size_t filled = 0;
  while (!columns_[kTickEvents].empty()) {
    const Tick next{tick_.events + columns_[kTickEvents].get(), tick_.time + columns_[kTickTime].get()};
    require(tick_.events <= next.events && next.events <= end && tick_.time <= next.time && next.time <= summary.time,
            "a tick out of order");
    const Time spacing = next.events == tick_.events ? 0 : event_spacing(tick_, next);
    for (uint64_t index = tick_.events; index < next.events;) {
      const size_t count = std::min(next.events - index, kReplayBatch - filled);
      decode_events({batch + filled, count}, next.time - (next.events - index) * spacing, spacing);
      index += count;
      filled += count;
      if (filled < kReplayBatch && index < end) continue;
      if (!visit({batch, filled}, index - filled)) return false;
      filled = 0;
    }
    tick_ = next;
  }
  require(tick_.events == end && live_.next_number() == summary.tree.allocations,
          "events that differ from their totals");
  return true;
}

}  // namespace heapscope::trace
