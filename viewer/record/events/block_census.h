#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <vector>

#include "record/recording/recorder_calls.h"
#include "record/tables/block_listing.h"
#include "snapshot/stopped_process.h"

namespace heapscope::record {

// The blocks that a process had at one moment. The recorder makes it in constant time, and another thread collects
// them.
struct BlockCensus {
  // Has the recorder list the blocks, a slice between two polls of the rings. They come in no order, without those of
  // pools.
  std::vector<TrackedBlock> collect(RecorderCalls& calls);

  // Collects them, and fills in the process's blocks, by address, and their tags.
  void fill(snapshot::StoppedProcess& process, RecorderCalls& calls);

  uint64_t size_of(const TrackedBlock& block) const {
    return block.size() != TrackedBlock::kHugeSize ? block.size() : huge_sizes.at(block.number());
  }

  std::unique_ptr<BlockListing> listing;  // until it is collected
  size_t most_blocks = 0;
  std::vector<TrackedBlock> pool_blocks;  // by address
  absl::flat_hash_map<trace::BlockNumber, uint64_t> huge_sizes;
  trace::BlockNumber first_own_block = 0;
};

}  // namespace heapscope::record
