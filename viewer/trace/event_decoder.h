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
  void decode_event(Event& event, Time time);
  TypeId best_type(BlockNumber block, StackId stack, TypeId named);

  const Catalog& catalog_;
  BlockTypes late_names_;
  BlockTypes snapshot_types_;
  std::vector<TypeId> stack_types_;
  LiveBlocks live_;
  ColumnCursor columns_[kEventColumns];
  Tick tick_;
};

}  // namespace heapscope::trace
