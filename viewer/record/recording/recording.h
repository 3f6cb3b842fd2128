#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <bitset>
#include <chrono>
#include <cstdint>

#include "record/recording/symbolizer.h"
#include "record/tables/block_table.h"
#include "record/tables/stack_tree.h"
#include "snapshot/inspector.h"
#include "support/descriptor.h"
#include "trace/model/catalog.h"
#include "trace/writer.h"

namespace heapscope::record {

// What all processes of a recording share. For the recorder's main thread.
class Recording {
 public:
  Recording(Descriptor file, const trace::Settings& settings);

  trace::Time now() const { return std::chrono::nanoseconds(std::chrono::steady_clock::now() - start_).count(); }

  // Starts a block's life in the trace.
  TrackedBlock allocate(trace::ThreadId thread, trace::StackId stack, protocol::Word extent, uint64_t size) {
    if (size >= small_sizes_seen_.size() || !small_sizes_seen_[size]) [[unlikely]]
      note_size(extent, size);
    return allocate_in_pool(thread, stack, extent, size);
  }

  // The same for a block that says nothing about the allocator's sizes.
  TrackedBlock allocate_in_pool(trace::ThreadId thread, trace::StackId stack, protocol::Word extent, uint64_t size) {
    if (size >= TrackedBlock::kHugeSize) [[unlikely]]
      huge_sizes_[writer.next_block()] = size;
    return {extent, writer.allocate(thread, stack, size), 0, stack,
            static_cast<uint32_t>(std::min<uint64_t>(size, TrackedBlock::kHugeSize))};
  }

  uint64_t size_of(const TrackedBlock& block) const {
    return block.size != TrackedBlock::kHugeSize ? block.size : huge_sizes_.at(block.number);
  }

  // Waits for every frame's name, and gives new stacks their types. The Inspector may be used after it.
  void settle_names();

  trace::Catalog catalog;
  trace::Writer writer;
  StackTree stacks;
  Symbolizer symbolizer;
  snapshot::Inspector inspector;

 private:
  void note_size(protocol::Word extent, uint64_t size);

  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::bitset<1 << 16> small_sizes_seen_;
  absl::flat_hash_set<uint64_t> large_sizes_seen_;
  absl::flat_hash_map<trace::BlockNumber, uint64_t> huge_sizes_;
};

}  // namespace heapscope::record
