#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "analysis/timeline/event_index.h"

// Lists of the largest blocks of each category, and of equal ones those that live longest. Persistent blocks, others
// alive at the peak, and the rest are chosen separately, so that no group crowds out another. Each of these gets an
// equal share of a list, which is in the order of allocation.
namespace heapscope::analysis {

enum class BlockFilter : uint8_t { kAll, kPersistent, kTransient, kAtPeak };

struct BlockQuery {
  Scope scope;  // the blocks are born in its range; those of kAtPeak may be older
  Moment peak;
  BlockFilter filter = BlockFilter::kAll;
  std::function<bool(uint64_t category)> wants;
  size_t limit = 0;
};

std::vector<BlockRecord> list_blocks(const EventIndex& index, const Calls& calls, const BlockQuery& query);

// Lists the blocks of the whole trace in one pass, without an index.
std::vector<BlockRecord> list_blocks(const trace::Reader& reader, const Calls& calls, size_t limit,
                                     size_t limit_of_share);

}  // namespace heapscope::analysis
