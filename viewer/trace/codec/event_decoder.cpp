#include "trace/codec/event_decoder.h"

#include <algorithm>

#include "trace/codec/checkpoint_codec.h"
#include "trace/codec/event_summary.h"
#include "trace/codec/quarters.h"

namespace heapscope::trace {

static_assert(kLongestBatch <= LiveBlocks::kPageBlocks);

// What the events of one thread's turn share. As a local value, it stays in registers.
struct EventDecoder::Turn {
  ThreadModel& lane;
  ProcessId process;
  ThreadId thread;
  StackId stack;
  Predictions* predictions;  // of that stack
};

EventDecoder::EventDecoder(const Catalog& catalog, const Renumbering& renumbering,
                           std::shared_ptr<const KnownTypes> types, BlockNumber first_block)
    : catalog_(catalog),
      renumbering_(renumbering),
      types_(std::move(types)),
      late_names_(types_->late_names),
      snapshot_types_(types_->in_snapshots),
      stack_count_(catalog.stacks.size()),
      type_count_(catalog.types.size()),
      first_block_(first_block),
      model_{.predictions = std::vector<Predictions>(std::min<size_t>(stack_count_, EventModel::kPredictedStacks))},
      live_(first_block) {}

size_t EventDecoder::bytes_for_a_copy() const {
  return model_.predictions.size() * sizeof(Predictions) + model_.lanes.size() * sizeof(ThreadModel) +
         process_ends_.size() * sizeof(Event) + live_.bytes_for_a_copy();
}

inline TypeId EventDecoder::best_type(BlockNumber block, StackId stack, TypeId named) {
  if (const TypeId late = late_names_.of(block)) return late | types_->hook_mark;
  if (named != 0) return types_->first_of_name[named] | types_->hook_mark;
  if (const TypeId seen = snapshot_types_.of(block)) return seen;
  return types_->of_stack.empty() ? 0 : types_->of_stack[stack];
}

void EventDecoder::restore_blocks(const Chunk& chunk, std::span<const FoldedMoment> moments) {
  for_each_folded_block(chunk, catalog_, [&](BlockNumber number, LiveBlock block) {
    require(number >= live_.next_number() && number < moments.back().next_block && block.born <= moments.back().time,
            "a block out of order");
    const TypeId stored = block.type & ~kTypeFromHook;
    const bool is_from_hook = stored != block.type;
    const bool is_corrected = late_names_.of(number) != 0 || snapshot_types_.of(number) != 0;
    block.type = is_from_hook || is_corrected || stored == 0 ? best_type(number, block.stack, is_from_hook ? stored : 0)
                                                             : types_->first_of_name[stored];
    live_.skip_to(number);
    live_.make_room(1);
    live_.add() = block;
  });
}

void EventDecoder::restore_checkpoint(const Chunk& chunk, Tick position, BlockNumber next_block) {
  decode_event_model(chunk, catalog_, model_);
  live_.skip_to(next_block);
  tick_ = position;
}

// Returns the predictions for the new stack.
inline Predictions& EventDecoder::decode_stack(Turn& turn, unsigned code) {
  LastTwo<StackId>& next = turn.predictions->next_stack;
  if (const unsigned guess = code % 4; guess == kLatestStack) [[likely]] {
    turn.stack = next.latest;
  } else {
    if (guess == kEarlierStack) {
      turn.stack = next.earlier;
    } else if (guess == kStackIsNew) {
      turn.stack = model_.newest_stack += static_cast<StackId>(columns_[kNewStack].get());
    } else {
      columns_[kOldStack].get_delta(turn.stack);
    }
    require(turn.stack < stack_count_, "an unknown stack");
    next.see(turn.stack);
  }
  turn.predictions = &model_.predictions_of(turn.stack);
  return *turn.predictions;
}

inline void EventDecoder::decode_allocation(Turn& turn, unsigned code, Time time, Event& event) {
  Predictions& predictions = decode_stack(turn, code);
  if (const unsigned guess = code / 4 % 4; guess != kLatestSize) {
    predictions.size.see(guess == kEarlierSize   ? predictions.size.earlier
                         : guess == kSizeIsSmall ? columns_[kSmallSize].get_byte()
                                                 : columns_[kLargeSize].get());
  }
  if (code >= token::kOtherType) predictions.type = columns_[kNamedType].get_below(type_count_, "an unknown type");

  const BlockNumber number = live_.next_number();
  const TypeId type = type_count_ == 1 ? 0 : best_type(number, turn.stack, predictions.type);
  const uint64_t size = predictions.size.latest;
  require(turn.process != kNoProcess, "an unknown thread");
  live_.add() = {size, time, turn.process, turn.thread, turn.stack, type};
  event = {size, time, turn.process, turn.thread, turn.stack, type, number, time, EventKind::kAllocate};
  turn.lane.add_block(number);
}

inline BlockNumber EventDecoder::decode_block(ThreadModel& lane, unsigned code) {
  const auto recent = [&](unsigned distance) {
    const unsigned slot = lane.slot_at(distance);
    lane.see_recent(slot, distance);
    return lane.recent[slot];
  };
  if (code < token::kRecent) return recent(code - token::kNear);
  if (code < token::kRecentStep || code == token::kScattered) {
    const unsigned high = code == token::kScattered ? columns_[kRecentHigh].get_byte() : code - token::kRecent;
    return recent(high << 8 | columns_[kRecentDistance].get_byte());
  }
  if (code < token::kFar) {
    lane.recent_cursor += protozero::decode_zigzag32(code - token::kRecentStep);
    return lane.recent[lane.recent_cursor %= ThreadModel::kRecentBlocks];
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

inline void EventDecoder::decode_free(const Turn& turn, unsigned code, Time time, Event& event) {
  const BlockNumber number = decode_block(turn.lane, code);
  const LiveBlock* block = live_.remove(number);
  require(block != nullptr, "a free of a block that is not live");
  event = {block->size, block->born, block->process, block->thread,   block->stack,
           block->type, number,      time,           EventKind::kFree};
  event.freed_by = turn.thread;
}

[[gnu::noinline]] void EventDecoder::decode_count(ThreadModel& lane, StackId stack, unsigned code, unsigned block_code,
                                                  Time time, Event& event) {
  require(turn_process_ != kNoProcess, "an unknown thread");
  LastTwo<uint64_t>& value = model_.predictions_of(stack).size;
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
  event = {block.size,
           block.born,
           turn_process_,
           turn_thread_,
           stack,
           block.type,
           number,
           time,
           EventKind::kCount,
           static_cast<int32_t>(value.latest >> 32),
           static_cast<uint32_t>(value.latest)};
}

[[gnu::noinline]] void EventDecoder::decode_process_end(Time time, Event& event) {
  const ProcessId process = renumbering_.processes.id_of(columns_[kEndedProcess].get());
  require(process < catalog_.processes.size(), "an unknown process");
  event = {.process = process, .time = time, .kind = EventKind::kProcessEnd};
  process_ends_.push_back(event);
}

void EventDecoder::start_turn() {
  const uint64_t turn = columns_[kTurn].get();
  model_.thread.see(turn % 2 == 0 ? model_.thread.earlier : static_cast<ThreadId>(columns_[kTurnThread].get()));
  turn_left_ = turn / 2;
  turn_thread_ = renumbering_.threads.id_of(model_.thread.latest);
  turn_process_ = turn_thread_ < catalog_.threads.size() ? catalog_.threads[turn_thread_].process : kNoProcess;
}

// `time` is that of the event before the first.
[[gnu::flatten]] void EventDecoder::decode_events(std::span<Event> events, Time time, Time spacing) {
  live_.make_room(events.size());
  while (!events.empty()) {
    if (turn_left_ == 0) start_turn();
    const size_t count = std::min<uint64_t>(events.size(), turn_left_);
    const unsigned lane_index = model_.thread.latest % EventModel::kLanes;
    ThreadModel& lane = model_.lanes[lane_index];
    Turn turn{lane, turn_process_, turn_thread_, lane.stack, &model_.predictions_of(lane.stack)};
    ColumnCursor tokens = tokens_[lane_index];
    for (Event& event : events.first(count)) {
      time += spacing;
      const unsigned code = tokens.get_byte();
      if (code < token::kCount) {
        decode_allocation(turn, code, time, event);
      } else if (code >= token::kNear) {
        decode_free(turn, code, time, event);
      } else if (code < token::kProcessEnd) {
        decode_stack(turn, code);
        decode_count(lane, turn.stack, code, tokens.get_byte(), time, event);
      } else {
        decode_process_end(time, event);
      }
    }
    lane.stack = turn.stack;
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

bool EventDecoder::decode(const Chunk& chunk, const EventVisitor& visit) {
  const auto summary = read_record<EventSummary>(chunk.head);
  const uint64_t end = summary.tree.events;
  chunk.open_columns(columns_);
  open_lanes(chunk);
  const std::string recent_high = unpack_quarters(chunk.column(kRecentHigh));
  columns_[kRecentHigh] = ColumnCursor(recent_high);

  alignas(64) Event batch[kLongestBatch];
  size_t filled = 0;
  while (!columns_[kTickEvents].empty()) {
    const Tick next{tick_.events + columns_[kTickEvents].get(), tick_.time + columns_[kTickTime].get()};
    require(tick_.events <= next.events && next.events <= end && tick_.time <= next.time && next.time <= summary.time,
            "a tick out of order");
    const Time spacing = next.events == tick_.events ? 0 : event_spacing(tick_, next);
    for (uint64_t index = tick_.events; index < next.events;) {
      const size_t count = std::min(next.events - index, kLongestBatch - filled);
      decode_events({batch + filled, count}, next.time - (next.events - index) * spacing, spacing);
      index += count;
      filled += count;
      if (filled < kLongestBatch && index < end) continue;
      require(live_.next_number() - first_block_ <= summary.tree.allocations, "events that differ from their totals");
      if (!visit({batch, filled}, index - filled)) return false;
      filled = 0;
    }
    tick_ = next;
  }
  require(tick_.events == end && live_.next_number() - first_block_ == summary.tree.allocations,
          "events that differ from their totals");
  live_.close_page();
  ++chunks_done_;
  return true;
}

}  // namespace heapscope::trace
