#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <array>
#include <chrono>
#include <cstdint>

#include "record/recording/held_peaks.h"
#include "record/recording/workers.h"
#include "record/tables/block_table.h"
#include "record/tables/stack_tree.h"
#include "support/descriptor.h"
#include "trace/model/catalog.h"
#include "trace/writer.h"

namespace heapscope::record {

// What all processes of a recording share. Only the recorder's thread may use it, except for `now` and `calls`.
class Recording {
 public:
  Recording(Descriptor file, const trace::Settings& settings, uint64_t keep = 0);
  ~Recording() { workers.stop(); }

  trace::Time now() const { return std::chrono::nanoseconds(std::chrono::steady_clock::now() - start_).count(); }

  // Starts a block's life in the trace.
  [[gnu::always_inline]] TrackedBlock allocate(trace::ThreadId thread, trace::StackId stack, protocol::Word extent,
                                               uint64_t size) {
    if (size >= small_sizes_seen_.size() || !small_sizes_seen_[size]) [[unlikely]]
      note_size(extent, size);
    return allocate_in_pool(thread, stack, extent, size);
  }

  // The same for a block that says nothing about the allocator's sizes.
  [[gnu::always_inline]] TrackedBlock allocate_in_pool(trace::ThreadId thread, trace::StackId stack,
                                                       protocol::Word extent, uint64_t size) {
    if (size >= TrackedBlock::kHugeSize) [[unlikely]]
      huge_sizes_[writer.next_block()] = size;
    return {extent, writer.allocate(thread, stack, size), stack, size};
  }

  // `function` is a protocol::AllocatorFunction, or anything that a damaged ring has.
  void note_function(trace::StackId stack, uint8_t function) {
    if (stack >= function_of_stack_.size() || function_of_stack_[stack] != function) [[unlikely]]
      note_other_function(stack, function);
  }

  // With millions of stacks, `note_function` would wait for memory.
  bool has_many_stacks() const { return function_of_stack_.size() > 1 << 19; }
  [[gnu::always_inline]] void prefetch_function(trace::StackId stack) const {
    __builtin_prefetch(&function_of_stack_[std::min<size_t>(stack, function_of_stack_.size() - 1)]);
  }

  uint64_t size_of(const TrackedBlock& block) const {
    return block.size() != TrackedBlock::kHugeSize ? block.size() : huge_sizes_.at(block.number());
  }

  const absl::flat_hash_map<trace::BlockNumber, uint64_t>& huge_sizes() const { return huge_sizes_; }

  void add_interpreted_frame(const protocol::InterpretedFrame& event, std::string_view text);

  // Has a worker name the frames that are new, unless it is about to.
  void name_new_frames();

  // Has a worker name every frame so far and give new stacks their types. It then calls `afterwards`, on its own
  // thread.
  void settle_names(std::function<void()> afterwards = [] {});

  // Serves the workers until they have done all their jobs.
  void await_workers();

  void add_snapshot(trace::PackedSnapshot snapshot, std::optional<trace::ResidentAccount> account);

  trace::Catalog catalog;
  trace::Writer writer;
  StackTree stacks;
  ModuleSet modules;
  HeldPeaks peaks;
  RecorderCalls calls;
  Workers workers;

 private:
  void note_size(protocol::Word extent, uint64_t size);
  void note_other_function(trace::StackId stack, uint8_t function);

  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  trace::ModuleId interpreted_code_ = 0;
  size_t frames_sent_for_names_ = 1;
  std::atomic<bool> is_naming_due_ = false;
  std::vector<uint8_t> function_of_stack_;  // that it called last
  absl::flat_hash_set<std::pair<trace::FrameId, uint8_t>> functions_seen_;
  std::array<bool, 1 << 16> small_sizes_seen_ = {};
  absl::flat_hash_set<uint64_t> large_sizes_seen_;
  absl::flat_hash_map<trace::BlockNumber, uint64_t> huge_sizes_;
};

}  // namespace heapscope::record
