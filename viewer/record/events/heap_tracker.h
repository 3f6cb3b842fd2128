#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "record/events/block_census.h"
#include "record/events/ring_event.h"
#include "record/recording/recording.h"
#include "record/tables/object_registry.h"
#include "record/tables/regions.h"
#include "record/tables/tracked_blocks.h"
#include "snapshot/stopped_process.h"

namespace heapscope::record {

// The recorder's picture of one process's memory. It turns events about addresses into the trace's events about blocks.
class HeapTracker {
 public:
  explicit HeapTracker(Recording& recording);

  // The initial state of a child that is forked at about this sequence number.
  std::unique_ptr<HeapTracker> fork(uint32_t sequence) const;

  // Blocks from now on are the process's own. `first_thread` stands in for a ring that names no thread.
  void begin(trace::ThreadId first_thread, uint32_t first_sequence);
  void set_thread(uint32_t ring, trace::ThreadId thread);
  void admit_unknown_blocks() { has_unknown_blocks_ = true; }

  // Applies events up to the first that is not about memory, and returns how many that was.
  size_t apply(std::span<const RingEvent> events);

  const TrackedBlocks& blocks() const { return *blocks_; }
  bool has_allocated() const { return has_allocated_; }

  bool is_forked() const { return is_forked_; }
  bool has_own_blocks() const;  // that it did not inherit
  size_t most_blocks() const { return blocks_->own().size() + blocks_->blocks_of_parent() + pool_blocks_.size(); }

  // With `inherited_within`, it has only those inherited blocks that touch one of these ascending ranges.
  BlockCensus take_census(std::optional<std::vector<Range>> inherited_within = std::nullopt) const;

  const Regions& regions() const { return regions_; }
  bool has_unknown_blocks() const { return has_unknown_blocks_; }

  // Fills in the objects, for a process whose threads are stopped outside every hook.
  void describe(snapshot::StoppedProcess& process) const;

 private:
  struct alignas(64) RingState {
    trace::ThreadId thread = 0;
    uint64_t resized_address = 0;  // while the thread is inside realloc
    TrackedBlock resized = {};
    bool is_ignoring = false;  // between __lsan_disable and __lsan_enable
  };

  RingState& ring_of(const RingEvent& event);
  bool apply_rare(const RingEvent& event, RingState& ring);
  void allocate(const RingEvent& event, const RingState& ring);
  void ignore(uint64_t object);
  void apply_lsan_call(const protocol::LsanCall& call, RingState& ring);
  void record_free(const TrackedBlock& block, trace::ThreadId thread);
  void free_pool_blocks(uint64_t begin, uint64_t end, trace::ThreadId thread);
  TrackedBlock* block_around(uint64_t object);
  void name_object(const protocol::Object& object);
  void count(const RingEvent& event, trace::ThreadId thread);
  void count_declared(const RingEvent& event, trace::ThreadId thread);
  bool is_inherited(const TrackedBlock& block) const { return block.number() < first_own_block_; }

  Recording& recording_;
  std::shared_ptr<TrackedBlocks> blocks_;
  std::map<uint64_t, TrackedBlock> pool_blocks_;  // apart, since one may start where its pool's own block does
  Regions regions_;
  ObjectRegistry objects_;
  snapshot::LeakHints hints_;
  std::vector<RingState> rings_;
  trace::ThreadId first_thread_ = 0;
  trace::BlockNumber first_own_block_ = 0;
  bool is_forked_ = false;
  bool has_unknown_blocks_ = false;
  bool has_allocated_ = false;
};

}  // namespace heapscope::record
