#include "trace/codec/event_encoder.h"

#include "trace/codec/quarters.h"

namespace heapscope::trace {

EventEncoder::EventEncoder(BlockNumber first_block) : next_block_(first_block), first_block_of_batch_(first_block) {
  open_lane(0, 0);
}

// The first call for a lane reserves all that the batch can need, so its tokens do not move until the batch ends.
// Nothing changes if there is no memory for that.
void EventEncoder::open_lane(ThreadId thread, uint32_t room) {
  constexpr size_t kMostTokensOfEvent = 2;
  next_token_ = tokens_[thread % EventModel::kLanes].reserve(kMostTokensOfEvent * room);
  turn_thread_ = thread;
  end_of_batch_ = event_count() + room;
  room_ = room;
  lane_ = &model_.lanes[turn_thread_ % EventModel::kLanes];
  predictions_ = &model_.predictions_of(lane_->stack);
}

void EventEncoder::start_turn(ThreadId thread) {
  if (thread == turn_thread_) return;
  tokens_of_turn().commit(next_token_);
  end_turn();
  open_lane(thread, room_);
}

void EventEncoder::end_turn() {
  const uint64_t length = event_count() - std::exchange(start_of_turn_, event_count());
  if (length == 0) return;
  const bool is_back = turn_thread_ == model_.thread.earlier;
  columns_[kTurn].put(2 * length + (is_back ? 0 : 1));
  if (!is_back) columns_[kTurnThread].put(turn_thread_);
  model_.thread.see(turn_thread_);
}

void EventEncoder::start_batch() {
  if (has_types_) encode_types();
  first_block_of_batch_ = next_block_;
  tokens_of_turn().commit(next_token_);
  open_lane(turn_thread_, kBatchEvents);
}

bool EventEncoder::name(BlockNumber block, TypeId type) {
  if (block < first_block_of_batch_) return false;
  allocations_of_batch_[block % kBatchEvents].type = type;
  has_types_ = true;
  return true;
}

void EventEncoder::encode_types() {
  for (BlockNumber block = first_block_of_batch_; block != next_block_; ++block) {
    const auto& [token, stack, type] = allocations_of_batch_[block % kBatchEvents];
    if (std::exchange(model_.predictions_of(stack).type, type) == type) continue;
    *token = static_cast<char>(*token + token::kOtherType);
    columns_[kNamedType].put(type);
  }
}

void EventEncoder::count(StackId stack, BlockNumber block, int32_t change, uint32_t count) {
  const unsigned stack_guess = encode_stack(stack);
  const uint64_t both = uint64_t{static_cast<uint32_t>(change)} << 32 | count;
  LastTwo<uint64_t>& value = predictions_->size;
  const unsigned guess = both == value.latest ? kLatestSize : both == value.earlier ? kEarlierSize : kSizeIsLarge;
  if (guess == kSizeIsLarge) {
    columns_[kCountValue].put(protozero::encode_zigzag32(change));
    columns_[kCountValue].put(protozero::encode_zigzag32(static_cast<int32_t>(both - value.latest)));
  }
  value.see(both);
  *next_token_++ = static_cast<char>(token::kCount + stack_guess + 4 * guess);
  end_event(encode_block(block));
}

void EventEncoder::end_process(ProcessId process) {
  columns_[kEndedProcess].put(process);
  end_event(token::kProcessEnd);
}

unsigned EventEncoder::encode_far_block(BlockNumber block) {
  ThreadModel& lane = *lane_;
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

Chunk EventEncoder::finish_chunk(std::span<const Tick> ticks) {
  start_batch();
  end_turn();
  for (size_t index = 1; index < ticks.size(); ++index) {
    columns_[kTickEvents].put(ticks[index].events - ticks[index - 1].events);
    columns_[kTickTime].put(ticks[index].time - ticks[index - 1].time);
  }
  size_t token_count = 0;
  for (const Column& tokens : tokens_) {
    columns_[kLaneLength].put(tokens.bytes().size());
    token_count += tokens.bytes().size();
  }
  Chunk chunk{.kind = ChunkKind::kEvents,
              .packings = {{kTurn, Packing::kWithoutRepeats},
                           {kOldStack, Packing::kInPlanes},
                           {kLargeSize, Packing::kInPlanes},
                           {kFarDistance, Packing::kInPlanes}}};
  chunk.take_columns(columns_);
  chunk.columns[kRecentHigh] = pack_quarters(chunk.columns[kRecentHigh]);
  chunk.columns[kTokens].reserve(token_count);
  for (Column& tokens : tokens_) {
    chunk.columns[kTokens] += tokens.bytes();
    tokens.clear();
  }
  open_lane(turn_thread_, room_);
  return chunk;
}

}  // namespace heapscope::trace
