#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "analysis/activity/sites.h"
#include "analysis/sampling.h"
#include "analysis/scope.h"

namespace heapscope::analysis {

// Slice i lies between moments i and i + 1. Blocks from before the first moment are born in slice -1, and those that
// outlive the last one last until the slice after the last.
using Slice = int32_t;

// The blocks of one site that were born in one slice and stopped being live in another.
struct Cell {
  uint32_t site = 0;
  Slice born = 0;
  Slice until = 0;
  bool freed = false;  // else their process ended, or the trace did
  Amount amount;
};

// One bin of a histogram, for the blocks that one lane allocated in one slice.
struct BinCell {
  uint32_t lane = 0;
  Slice slice = 0;
  uint32_t bin = 0;
  Amount amount;
  uint64_t block_bytes = 0;
};

// A trace boiled down to a bounded size. Sums of its cells are exact for any range between two of its moments.
// Each moment is the highest point of its part of the timeline, so the peak of any range is a moment too.
struct Activity {
  std::vector<Moment> moments;                  // at least two, with rising times
  std::vector<trace::BlockNumber> next_blocks;  // at each moment
  std::vector<Lane> lanes;
  std::vector<Site> sites;
  std::vector<Cell> cells;  // by site
  std::vector<BinCell> sizes;
  std::vector<BinCell> lifetimes;

  uint64_t merged_stacks = 0;  // distinct stacks that have no site of their own
  Amount merged;               // what those allocated
};

struct ActivityQuery {
  Scope scope;                      // its range is the stretch of the timeline, and must be given by times
  std::vector<trace::Time> pinned;  // these become moments, as do marks and snapshots
  size_t columns = 240;
  size_t site_limit = 20'000;
  size_t cell_limit = 400'000;

  // For other work that needs the same two passes over the events.
  std::function<void(const Batch&)> on_first_pass;
  std::function<void(const Batch&)> on_second_pass;
};

Activity summarise_activity(const trace::Reader& reader, const Calls& calls, const ActivityQuery& query);

}  // namespace heapscope::analysis
