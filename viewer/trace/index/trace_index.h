#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "trace/codec/checkpoint_codec.h"
#include "trace/codec/event_decoder.h"
#include "trace/codec/snapshot_records.h"
#include "trace/file/chunk_input.h"

namespace heapscope::trace {

struct StoredSnapshot {
  SnapshotHead description;
  ChunkPlace head;
  std::vector<ChunkPlace> parts;
};

// What one pass over a trace learns: its catalog, its totals, and where its other chunks are.
// Throws Error for a malformed trace. Decoders refer to it, so it does not move.
struct TraceIndex {
  explicit TraceIndex(ChunkInput opened);
  TraceIndex(TraceIndex&&) = delete;

  // Reads what was appended since. Returns false, and reads nothing, if another file has taken its name.
  bool update();

  // What the snapshots, the late names and the stacks say of the blocks' types.
  std::shared_ptr<KnownTypes> load_known_types() const;

  // A decoder that stands before the first kept event. `first_block` is the one that the Writer was given.
  EventDecoder start_decoder(std::shared_ptr<const KnownTypes> types, BlockNumber first_block) const;

  std::vector<FoldedCell> load_folded_cells() const;

  ChunkInput input;
  ChunkInput::Stop stop;
  ChunkPlace last_chunk;
  Catalog catalog;
  std::vector<TypeId> first_of_name;  // by type
  bool has_namesakes = false;
  Time duration = 0;
  Totals tree;
  std::vector<Totals> process_totals;
  std::vector<ChunkPlace> event_chunks;
  std::vector<ChunkPlace> late_name_chunks;
  std::vector<StoredSnapshot> snapshots;
  std::vector<ChunkPlace> loose_parts;  // of a snapshot or checkpoint whose head is still to come

  // A trace that was never folded has no checkpoint, and its start is the one moment.
  std::optional<ChunkPlace> checkpoint_chunk;
  std::vector<ChunkPlace> checkpoint_parts;
  CheckpointHead checkpoint{.moments = {{}}};
  Renumbering renumbering;

 private:
  void add_chunk(const ChunkPlace& place, std::string_view payload);
  void add_summary(const EventSummary& summary);
  void add_checkpoint(const ChunkPlace& place, std::string_view head);
  void add_snapshot(const ChunkPlace& place, std::string_view head);
  void hold_back_early_records();
  void find_namesakes();

  Catalog held_back_;
};

}  // namespace heapscope::trace
