#pragma once

#include <memory>
#include <span>
#include <vector>

#include "trace/codec/block_types.h"
#include "trace/codec/event_model.h"
#include "trace/codec/live_blocks.h"
#include "trace/codec/renumbering.h"
#include "trace/file/chunk.h"
#include "trace/model/catalog.h"
#include "trace/model/event.h"
#include "trace/model/folded_past.h"
#include "trace/model/tick.h"

namespace heapscope::trace {

// What a trace says of its blocks' types outside its events.
struct KnownTypes {
  BlockTypes late_names;
  BlockTypes in_snapshots;
  std::vector<TypeId> of_stack;       // empty if no stack has one
  std::vector<TypeId> first_of_name;  // by type
  TypeId hook_mark = 0;               // added to each type that a hook gave
};

// Turns the kEvents chunks of a trace, from the first on, back into events. A copy that is made between two chunks goes
// on from there, on any thread.
class EventDecoder {
 public:
  EventDecoder(const Catalog& catalog, const Renumbering& renumbering, std::shared_ptr<const KnownTypes> types,
               BlockNumber first_block);

  // A folded trace starts with these: its kFoldedBlocks chunks, and then its kCheckpoint chunk.
  void restore_blocks(const Chunk& chunk, std::span<const FoldedMoment> moments);
  void restore_checkpoint(const Chunk& chunk, Tick position, BlockNumber next_block);

  // False if `visit` asked to stop, after which the decoder cannot go on.
  bool decode(const Chunk& chunk, const EventVisitor& visit);

  size_t chunks_done() const { return chunks_done_; }
  const Tick& position() const { return tick_; }
  const LiveBlocks& live_blocks() const { return live_; }  // for a visitor, as they are after its batch
  const std::vector<Event>& process_ends() const { return process_ends_; }
  const EventModel& model() const { return model_; }
  size_t bytes_for_a_copy() const;

 private:
  struct Turn;

  void open_lanes(const Chunk& chunk);
  void start_turn();
  void decode_events(std::span<Event> events, Time time, Time spacing);
  Predictions& decode_stack(Turn& turn, unsigned code);
  void decode_allocation(Turn& turn, unsigned code, Time time, Event& event);
  void decode_count(ThreadModel& lane, StackId stack, unsigned code, unsigned block_code, Time time, Event& event);
  void decode_free(const Turn& turn, unsigned code, Time time, Event& event);
  void decode_process_end(Time time, Event& event);
  BlockNumber decode_block(ThreadModel& lane, unsigned code);
  TypeId best_type(BlockNumber block, StackId stack, TypeId named);

  const Catalog& catalog_;
  const Renumbering& renumbering_;
  std::shared_ptr<const KnownTypes> types_;
  BlockTypes::Cursor late_names_;
  BlockTypes::Cursor snapshot_types_;
  const size_t stack_count_;
  const size_t type_count_;
  const BlockNumber first_block_;

  EventModel model_;
  LiveBlocks live_;
  ColumnCursor columns_[kEventColumns];
  ColumnCursor tokens_[EventModel::kLanes];
  std::vector<Event> process_ends_;
  size_t chunks_done_ = 0;
  Tick tick_;
  uint64_t turn_left_ = 0;
  ThreadId turn_thread_ = 0;
  ProcessId turn_process_ = kNoProcess;  // none if the turn's thread does not exist, which suits only kProcessEnd
};

}  // namespace heapscope::trace
