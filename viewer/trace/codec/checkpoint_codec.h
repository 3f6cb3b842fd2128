#pragma once

#include <functional>
#include <span>
#include <vector>

#include "trace/codec/event_model.h"
#include "trace/codec/event_summary.h"
#include "trace/codec/live_blocks.h"
#include "trace/codec/renumbering.h"
#include "trace/file/chunk.h"
#include "trace/model/catalog.h"
#include "trace/model/folded_past.h"

// A checkpoint stands in for the oldest events of a bounded trace. Its ids are those of the catalog before it.
namespace heapscope::trace {

// Set in a block's type if a hook gave it. A later snapshot can correct any other.
inline constexpr TypeId kTypeFromHook = TypeId{1} << 31;

struct CheckpointHead {
  std::vector<FoldedMoment> moments;
  EventSummary summary;                      // at the last moment, of every process
  std::vector<uint32_t> recorded_processes;  // these four, for IdTranslation
  uint32_t next_recorded_process = 0;
  std::vector<uint32_t> recorded_threads;
  uint32_t next_recorded_thread = 0;

  Renumbering renumbering() const {
    return {{recorded_processes, next_recorded_process}, {recorded_threads, next_recorded_thread}};
  }
};

// The columns of a kCheckpoint chunk have the guesses with which the next events were encoded.
Chunk encode_checkpoint(const CheckpointHead& head, const EventModel& model);
CheckpointHead decode_checkpoint_head(std::string_view head, const Catalog& catalog);
void decode_event_model(const Chunk& chunk, const Catalog& catalog, EventModel& model);

Chunk encode_folded_cells(std::span<const FoldedCell> cells);
void decode_folded_cells(const Chunk& chunk, const Catalog& catalog, size_t slices, std::vector<FoldedCell>& cells);

// Makes kFoldedBlocks chunks from live blocks, which come in the order of their numbers.
class FoldedBlockEncoder {
 public:
  void add(BlockNumber number, const LiveBlock& block);
  size_t size() const { return size_; }
  Chunk finish_chunk();

  enum { kNumber, kBorn, kSize, kThread, kStack, kType, kColumns };

 private:
  Column columns_[kColumns];
  BlockNumber number_ = 0;
  Time born_ = 0;
  size_t size_ = 0;
};

void for_each_folded_block(const Chunk& chunk, const Catalog& catalog,
                           const std::function<void(BlockNumber, const LiveBlock&)>& visit);

}  // namespace heapscope::trace
