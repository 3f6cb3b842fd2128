#pragma once

#include <functional>
#include <span>
#include <vector>

#include "trace/block_types.h"
#include "trace/catalog.h"
#include "trace/chunk.h"
#include "trace/event.h"
#include "trace/event_model.h"
#include "trace/live_blocks.h"
#include "trace/tick.h"

namespace heapscope::trace {

// Turns the kEvents chunks of a trace, from the first on, back into events.
class EventDecoder {
 public:
  using Visitor = std::function<bool(std::span<const Event> batch, uint64_t first_index)>;

  EventDecoder(const Catalog& catalog, BlockTypes late_names, BlockTypes snapshot_types);

  // False if `visit` asked to stop.
  bool decode(const Chunk& chunk, const Visitor& visit);

 private:
  void open_lanes(const Chunk& chunk);
  void start_turn();
  void decode_events(std::span<Event> events, Time time, Time spacing);
  StackId decode_stack(Lane& lane, unsigned code);
  void decode_allocation(Lane& lane, unsigned code, Event& event);
  void decode_count(Lane& lane, unsigned code, unsigned block_code, Event& event);
  void decode_free(Lane& lane, unsigned code, Event& event);
  BlockNumber decode_block(Lane& lane, unsigned code);
  TypeId best_type(BlockNumber block, StackId stack, TypeId named);

  const Catalog& catalog_;
  BlockTypes late_names_;
  BlockTypes snapshot_types_;
  std::vector<TypeId> stack_types_;
  const size_t stack_count_;
  const size_t type_count_;

  EventModel model_;
  LiveBlocks live_;
  ColumnCursor columns_[kEventColumns];
  ColumnCursor tokens_[EventModel::kLanes];
  Tick tick_;
  uint64_t turn_left_ = 0;
  ProcessId turn_process_ = kNoProcess;  // none if the turn's thread does not exist, which suits only kProcessEnd
};

}  // namespace heapscope::trace
