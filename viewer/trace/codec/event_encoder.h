#pragma once

#include <array>
#include <span>

#include "trace/codec/event_model.h"
#include "trace/file/chunk.h"
#include "trace/model/raw_event.h"
#include "trace/model/tick.h"

namespace heapscope::trace {

// Turns events into the columns of kEvents chunks. EventDecoder mirrors it step by step.
class EventEncoder {
 public:
  explicit EventEncoder(BlockNumber first_block) : next_block_(first_block) {}

  // `types` has an entry for each allocation among the events.
  void add(std::span<const RawEvent> events, const TypeId* types);

  // `ticks` reach from the end of the chunk before to the last event.
  Chunk finish_chunk(std::span<const Tick> ticks);

 private:
  static constexpr size_t kKnownSlots = 1 << 14;

  struct Turn;

  void end_turn();
  unsigned encode_stack(Turn& turn, StackId stack);
  unsigned encode_allocation(Turn& turn, const RawEvent& event, TypeId type);
  unsigned encode_count(Turn& turn, const RawEvent& event);
  unsigned encode_block(Turn& turn, BlockNumber block);
  unsigned encode_far_block(ThreadModel& lane, BlockNumber block, BlockNumber next_block);

  EventModel model_;
  Column columns_[kEventColumns];
  Column tokens_[EventModel::kLanes];
  std::array<uint16_t, kKnownSlots> slots_ = {};  // where the newest blocks are in their lanes
  BlockNumber next_block_;
  ThreadId turn_thread_ = 0;
  uint64_t turn_length_ = 0;
};

}  // namespace heapscope::trace
