#include "trace/codec/event_encoder.h"

#include <utility>

namespace heapscope::trace {

// What the events of one thread's turn share. As a local value, it stays in registers.
struct EventEncoder::Turn {
  ThreadModel& lane;
  BlockNumber next_block;
  Predictions* predictions;  // of the lane's last stack
};

inline unsigned EventEncoder::encode_stack(Turn& turn, StackId stack) {
  const StackId before = std::exchange(turn.lane.stack, stack);
  LastTwo<StackId>& next = std::exchange(turn.predictions, &model_.predictions_of(stack))->next_stack;
  if (stack == next.latest) [[likely]]
    return kLatestStack;
  const bool is_earlier = stack == next.earlier;
  next.see(stack);
  if (is_earlier) return kEarlierStack;
  if (stack > model_.newest_stack) {
    columns_[kNewStack].put(stack - std::exchange(model_.newest_stack, stack));
    return kStackIsNew;
  }
  columns_[kOldStack].put(protozero::encode_zigzag64(int64_t{stack} - before));
  return kStackIsOld;
}

inline unsigned EventEncoder::encode_allocation(Turn& turn, const RawEvent& event, TypeId type) {
  unsigned code = token::kAllocate + encode_stack(turn, event.stack);
  Predictions& predictions = *turn.predictions;
  if (event.size != predictions.size.latest) {
    if (event.size == predictions.size.earlier) {
      code += 4 * kEarlierSize;
    } else if (event.size <= UINT8_MAX) {
      code += 4 * kSizeIsSmall;
      columns_[kSmallSize].put_byte(event.size);
    } else {
      code += 4 * kSizeIsLarge;
      columns_[kLargeSize].put(event.size);
    }
    predictions.size.see(event.size);
  }
  if (type != predictions.type) [[unlikely]] {
    code += token::kOtherType;
    columns_[kNamedType].put(predictions.type = type);
  }
  slots_[turn.next_block % kKnownSlots] = turn.lane.next_slot % ThreadModel::kRecentBlocks;
  turn.lane.add_block(turn.next_block++);
  return code;
}

inline unsigned EventEncoder::encode_count(Turn& turn, const RawEvent& event) {
  const unsigned code = token::kCount + encode_stack(turn, event.stack);
  LastTwo<uint64_t>& value = turn.predictions->size;
  const unsigned guess = event.size == value.latest    ? kLatestSize
                         : event.size == value.earlier ? kEarlierSize
                                                       : kSizeIsLarge;
  if (guess == kSizeIsLarge) {
    columns_[kCountValue].put(protozero::encode_zigzag32(static_cast<int32_t>(event.size >> 32)));
    columns_[kCountValue].put(protozero::encode_zigzag32(static_cast<int32_t>(event.size - value.latest)));
  }
  value.see(event.size);
  return code + 4 * guess;
}

inline unsigned EventEncoder::encode_block(Turn& turn, BlockNumber block) {
  ThreadModel& lane = turn.lane;
  const unsigned slot = slots_[block % kKnownSlots];
  if (lane.recent[slot] != block) return encode_far_block(lane, block, turn.next_block);

  const unsigned distance = (lane.next_slot - 1 - slot) % ThreadModel::kRecentBlocks;
  const uint32_t step = protozero::encode_zigzag32(static_cast<int32_t>(slot - lane.recent_cursor));
  lane.see_recent(slot, distance);
  if (distance < ThreadModel::kTemporaries || distance < std::min(step, token::kNearDistances))
    return token::kNear + distance;
  if (step < token::kSmallSteps) return token::kRecentStep + step;
  columns_[kRecentDistance].put_byte(distance);
  return token::kRecent + (distance >> 8);
}

unsigned EventEncoder::encode_far_block(ThreadModel& lane, BlockNumber block, BlockNumber next_block) {
  unsigned cursor = 0;
  uint64_t step = UINT64_MAX;
  for (unsigned index = 0; index < token::kCursors; ++index) {
    const uint64_t from_here = protozero::encode_zigzag64(static_cast<int64_t>(block - lane.far_cursors[index]));
    cursor = from_here < step ? index : cursor;
    step = std::min(step, from_here);
  }
  if (const uint64_t distance = next_block - block; step >= token::kSmallSteps && distance < step) {
    lane.see_far(block, token::kCursors - 1, 0);
    columns_[kFarDistance].put(distance);
    return token::kFar;
  }
  lane.see_far(block, cursor, step);
  if (step < token::kSmallSteps) return token::kFarStep + token::kSmallSteps * cursor + step;
  columns_[kFarDistance].put(step);
  return token::kFarJump + cursor;
}

void EventEncoder::end_turn() {
  if (turn_length_ == 0) return;
  const bool is_back = turn_thread_ == model_.thread.earlier;
  columns_[kTurn].put(2 * std::exchange(turn_length_, 0) + (is_back ? 0 : 1));
  if (!is_back) columns_[kTurnThread].put(turn_thread_);
  model_.thread.see(turn_thread_);
}

[[gnu::flatten]] void EventEncoder::add(std::span<const RawEvent> events, const TypeId* types) {
  constexpr size_t kMostTokensOfEvent = 2;
  for (auto event = events.begin(); event != events.end();) {
    const ThreadId thread = event->thread();
    if (thread != turn_thread_) end_turn();
    turn_thread_ = thread;
    ThreadModel& lane = model_.lanes[thread % EventModel::kLanes];
    Turn turn = {lane, next_block_, &model_.predictions_of(lane.stack)};
    Column& tokens = tokens_[thread % EventModel::kLanes];
    char* out = tokens.reserve(kMostTokensOfEvent * (events.end() - event));
    const auto put = [&](unsigned code) { *out++ = static_cast<char>(code); };

    const auto first = event;
    for (; event != events.end(); ++event) {
      // One comparison tells both the kind and that the turn goes on.
      const auto is = [&](EventKind kind) { return event->tag == RawEvent::tag_of(kind, thread); };
      if (is(EventKind::kAllocate)) {
        put(encode_allocation(turn, *event, *types++));
      } else if (is(EventKind::kFree)) {
        put(encode_block(turn, event->subject));
      } else if (is(EventKind::kCount)) {
        put(encode_count(turn, *event));
        put(encode_block(turn, event->subject));
      } else if (is(EventKind::kProcessEnd)) {
        put(token::kProcessEnd);
        columns_[kEndedProcess].put(event->subject);
      } else {
        break;
      }
    }
    tokens.commit(out);
    next_block_ = turn.next_block;
    turn_length_ += event - first;
  }
}

Chunk EventEncoder::finish_chunk(std::span<const Tick> ticks) {
  end_turn();
  for (size_t index = 1; index < ticks.size(); ++index) {
    columns_[kTickEvents].put(ticks[index].events - ticks[index - 1].events);
    columns_[kTickTime].put(ticks[index].time - ticks[index - 1].time);
  }
  for (const Column& tokens : tokens_) columns_[kLaneLength].put(tokens.bytes().size());
  Chunk chunk{.kind = ChunkKind::kEvents, .scattered = {kOldStack, kLargeSize, kFarDistance}};
  chunk.take_columns(columns_);
  for (Column& tokens : tokens_) {
    chunk.columns[kTokens] += tokens.bytes();
    tokens.clear();
  }
  return chunk;
}

}  // namespace heapscope::trace
