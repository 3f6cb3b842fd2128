#pragma once

#include <absl/container/flat_hash_set.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "record/tables/tracked_blocks.h"
#include "support/range_set.h"

namespace heapscope::record {

// Lists the blocks that a process had at one moment, a slice at a time, while events go on changing its table. A later
// block is known by its number, and one that is freed before its slice has come is listed at that free.
// For the thread that applies the events.
class BlockListing {
 public:
  // `next_number` is that of the next block to be allocated. With `inherited_within`, whose ranges ascend, an inherited
  // block is listed only if it touches one of them.
  BlockListing(const std::shared_ptr<TrackedBlocks>& blocks, trace::BlockNumber next_number,
               std::optional<std::vector<Range>> inherited_within = std::nullopt);
  ~BlockListing();
  BlockListing(const BlockListing&) = delete;

  // Takes about a millisecond. Returns whether the list is whole.
  bool list_slice();

  std::vector<TrackedBlock>& blocks() { return listed_; }  // in no order

 private:
  class Pass;

  std::vector<TrackedBlock> listed_;
  std::vector<std::unique_ptr<Pass>> passes_;
};

}  // namespace heapscope::record
