#include "trace/codec/event_encoder.h"

#include <utility>

namespace heapscope::trace {

inline unsigned EventEncoder::encode_stack(ThreadModel& lane, StackId stack) {
  const StackId before = std::exchange(lane.stack, stack);
  LastTwo<StackId>& next = model_.predictions_of(before).next_stack;
  if (stack == next.latest) return kLatestStack;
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

inline unsigned EventEncoder::encode_allocation(ThreadModel& lane, const RawEvent& event, TypeId type) {
  unsigned code = token::kAllocate + encode_stack(lane, event.stack);
  Predictions& predictions = model_.predictions_of(event.stack);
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
  if (type != predictions.type) {
    code += token::kOtherType;
    columns_[kNamedType].put(predictions.type = type);
  }
  slots_[next_block_ % kKnownSlots] = lane.next_slot % ThreadModel::kRecentBlocks;
  lane.add_block(next_block_++);
  return code;
}

inline unsigned EventEncoder::encode_count(ThreadModel& lane, const RawEvent& event) {
  const unsigned code = token::kCount + encode_stack(lane, event.stack);
  LastTwo<uint64_t>& value = model_.predictions_of(event.stack).size;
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

inline unsigned EventEncoder::encode_block(ThreadModel& lane, BlockNumber block) {
  const unsigned slot = slots_[block % kKnownSlots];
  if (lane.recent[slot] != block) return encode_far_block(lane, block);

  const unsigned distance = (lane.next_slot - 1 - slot) % ThreadModel::kRecentBlocks;
  const uint32_t step = protozero::encode_zigzag32(static_cast<int32_t>(slot - lane.recent_cursor));
  lane.see_recent(slot, distance);
  if (distance < ThreadModel::kTemporaries || distance < std::min(step, token::kNearDistances))
    return token::kNear + distance;
  if (step < token::kSmallSteps) return token::kRecentStep + step;
  columns_[kRecentDistance].put_byte(distance);
  return token::kRecent + (distance >> 8);
}

unsigned EventEncoder::encode_far_block(ThreadModel& lane, BlockNumber block) {
  unsigned cursor = 0;
  uint64_t step = UINT64_MAX;
  for (unsigned index = 0; index < token::kCursors; ++index) {
    const uint64_t from_here = protozero::encode_zigzag64(static_cast<int64_t>(block - lane.far_cursors[index]));
    cursor = from_here < step ? index : cursor;
    step = std::min(step, from_here);
  }
  if (const uint64_t distance = next_block_ - block; step >= token::kSmallSteps && distance < step) {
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

void EventEncoder::add(std::span<const RawEvent> events, std::span<const TypeId> types) {
  const BlockNumber first_block = next_block_;
  for (auto event = events.begin(); event != events.end();) {
    const ThreadId thread = event->thread();
    if (thread != turn_thread_) end_turn();
    turn_thread_ = thread;
    ThreadModel& lane = model_.lanes[thread % EventModel::kLanes];
    Column& tokens = tokens_[thread % EventModel::kLanes];

    const auto first = event;
    for (; event != events.end() && event->thread() == thread; ++event) {
      if (event->kind() == EventKind::kAllocate) {
        tokens.put_byte(encode_allocation(lane, *event, types.empty() ? 0 : types[next_block_ - first_block]));
      } else if (event->kind() == EventKind::kProcessEnd) {
        tokens.put_byte(token::kProcessEnd);
        columns_[kEndedProcess].put(event->subject);
      } else {
        if (event->kind() == EventKind::kCount) tokens.put_byte(encode_count(lane, *event));
        tokens.put_byte(encode_block(lane, event->subject));
      }
    }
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
  Chunk chunk{ChunkKind::kEvents};
  chunk.take_columns(columns_);
  for (Column& tokens : tokens_) {
    chunk.columns[kTokens] += tokens.bytes();
    tokens.clear();
  }
  return chunk;
}

}  // namespace heapscope::trace
