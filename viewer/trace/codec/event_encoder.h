#pragma once

#include <array>
#include <span>
#include <utility>

#include "trace/codec/event_model.h"
#include "trace/file/chunk.h"
#include "trace/model/tick.h"

namespace heapscope::trace {

// Turns events into the columns of kEvents chunks. EventDecoder mirrors it step by step.
//
// Each event is encoded as it comes, in code that is inlined into the recorder's loop. Only types wait for the end of
// a batch of events, because a block's type is named a little after its allocation.
class EventEncoder {
 public:
  explicit EventEncoder(BlockNumber first_block);

  BlockNumber next_block() const { return next_block_; }
  uint64_t event_count() const { return end_of_batch_ - room_; }

  // A turn is a stretch of one thread's events. An event needs a turn of its thread, and room in the batch.
  bool is_batch_full() const { return room_ == 0; }
  void start_turn(ThreadId thread);
  void start_batch();

  [[gnu::always_inline]] BlockNumber allocate(StackId stack, uint64_t size);
  [[gnu::always_inline]] void free(BlockNumber block) { end_event(encode_block(block)); }
  void count(StackId stack, BlockNumber block, int32_t change, uint32_t count);
  void end_process(ProcessId process);

  // Returns false for a block of an earlier batch.
  bool name(BlockNumber block, TypeId type);

  // `ticks` reach from the end of the chunk before to the last event.
  Chunk finish_chunk(std::span<const Tick> ticks);

 private:
  static constexpr uint32_t kBatchEvents = 512;
  static constexpr size_t kKnownSlots = 1 << 14;

  struct Allocation {
    char* token;
    StackId stack;
    TypeId type;
  };

  [[gnu::always_inline]] void end_event(unsigned last_token) {
    --room_;
    *next_token_++ = static_cast<char>(last_token);
  }
  Column& tokens_of_turn() { return tokens_[turn_thread_ % EventModel::kLanes]; }
  unsigned& lane_misses() { return misses_[turn_thread_ % EventModel::kLanes]; }
  void open_lane(ThreadId thread, uint32_t room);
  void end_turn();
  void encode_types();
  [[gnu::always_inline]] unsigned encode_stack(StackId stack);
  [[gnu::always_inline]] unsigned encode_size(uint64_t size);
  [[gnu::always_inline]] unsigned encode_block(BlockNumber block);
  unsigned encode_far_block(BlockNumber block);

  ThreadId turn_thread_ = 0;
  uint32_t room_ = 0;  // for so many more events
  char* next_token_ = nullptr;
  ThreadModel* lane_ = nullptr;
  Predictions* predictions_ = nullptr;  // of the lane's last stack
  BlockNumber next_block_;
  BlockNumber first_block_of_batch_;
  uint64_t start_of_turn_ = 0, end_of_batch_ = 0;  // in events
  bool has_types_ = false;
  std::array<unsigned, EventModel::kLanes> misses_ = {};  // a bit for each recent block, as `encode_block` explains
  EventModel model_;
  Column columns_[kEventColumns];
  Column tokens_[EventModel::kLanes];
  std::array<Allocation, kBatchEvents> allocations_of_batch_;
  std::array<uint16_t, kKnownSlots> slots_ = {};  // where the newest blocks are in their lanes
};

inline unsigned EventEncoder::encode_stack(StackId stack) {
  const StackId before = std::exchange(lane_->stack, stack);
  LastTwo<StackId>& next = std::exchange(predictions_, &model_.predictions_of(stack))->next_stack;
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

inline unsigned EventEncoder::encode_size(uint64_t size) {
  LastTwo<uint64_t>& sizes = predictions_->size;
  if (size == sizes.latest) [[likely]]
    return kLatestSize;
  const bool is_earlier = size == sizes.earlier;
  sizes.see(size);
  if (is_earlier) return kEarlierSize;
  if (size <= UINT8_MAX) {
    columns_[kSmallSize].put_byte(size);
    return kSizeIsSmall;
  }
  columns_[kLargeSize].put(size);
  return kSizeIsLarge;
}

inline BlockNumber EventEncoder::allocate(StackId stack, uint64_t size) {
  const unsigned stack_guess = encode_stack(stack), size_guess = encode_size(size);
  const BlockNumber block = next_block_++;
  allocations_of_batch_[block % kBatchEvents] = {next_token_, stack, 0};
  slots_[block % kKnownSlots] = lane_->next_slot % ThreadModel::kRecentBlocks;
  lane_->add_block(block);
  end_event(token::kAllocate + stack_guess + 4 * size_guess);
  return block;
}

inline unsigned EventEncoder::encode_block(BlockNumber block) {
  ThreadModel& lane = *lane_;
  const unsigned slot = slots_[block % kKnownSlots];
  if (lane.recent[slot] != block) return encode_far_block(block);

  const unsigned distance = (lane.next_slot - 1 - slot) % ThreadModel::kRecentBlocks;
  if (distance < ThreadModel::kTemporaries) return token::kNear + distance;
  const uint32_t step = protozero::encode_zigzag32(static_cast<int32_t>(slot - lane.recent_cursor));
  lane.see_recent(slot, distance);
  const bool is_near = distance < std::min(step, token::kNearDistances), is_step = step < token::kSmallSteps;

  // Where blocks are freed in a random order, a short way to one is chance, and its rare token would break the pattern.
  // The order counts as random if two of the last four blocks had no short way.
  constexpr uint32_t kNeighbours = 3;
  const unsigned misses = std::exchange(lane_misses(), lane_misses() << 1 | (!is_near && !is_step)) & 0xf;
  if ((misses & (misses - 1)) == 0 || step < kNeighbours) {
    if (is_near) return token::kNear + distance;
    if (is_step) return token::kRecentStep + step;
  }
  columns_[kRecentDistance].put_byte(distance);
  columns_[kRecentHigh].put_byte(distance >> 8);
  return token::kScattered;
}

}  // namespace heapscope::trace
