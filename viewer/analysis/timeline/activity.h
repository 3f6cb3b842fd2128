#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "analysis/replay/sampling.h"
#include "analysis/replay/scope.h"
#include "analysis/timeline/block_sources.h"
#include "analysis/timeline/sites.h"

namespace heapscope::analysis {

// The page's timeline is divided at a few hundred moments, and slice i is the interval between moments i and i + 1.
// Blocks from before the first moment are born in slice -1, and those that outlive the last one last until the slice
// after the last.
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
  uint64_t slack = 0;  // what the allocator gave beyond the requests; only for sizes
};

// Maps each block to the site and the lane under which an Activity counts it.
struct SiteMap {
  BlockSources sources;
  std::vector<uint32_t> site_of_source;
  std::vector<uint32_t> lane_of_thread;
  std::vector<uint64_t> process_end;  // by process: the index of that event, or UINT64_MAX
};

// A summary of a trace, of bounded size. Sums of its cells are exact for any range between two of its moments. Each
// moment is the highest point of its part of the timeline, so the peak of any range is a moment too.
struct Activity {
  Slice slice_of_event(uint64_t index) const;
  Slice slice_of_block(trace::BlockNumber number) const;  // of its birth

  std::vector<Moment> moments;                  // at least two, in the order of time
  std::vector<trace::BlockNumber> next_blocks;  // at each moment
  std::vector<Lane> lanes;
  std::vector<Site> sites;
  std::vector<Cell> cells;  // by site
  std::vector<BinCell> sizes;
  std::vector<BinCell> lifetimes;

  uint64_t merged_stacks = 0;  // distinct stacks that have no site of their own
  Amount merged;               // what those allocated

  std::shared_ptr<SiteMap> site_map;
};

struct ActivityQuery {
  Scope scope;                                 // its range is the stretch of the timeline, and must be given by times
  const trace::EventDecoder* start = nullptr;  // from before that stretch, to spare the events up to there
  size_t columns = 240;
  size_t site_limit = 20'000;
  size_t cell_limit = 400'000;
};

// Reads the events twice.
Activity summarise_activity(const trace::Reader& reader, const Calls& calls, const ActivityQuery& query);

}  // namespace heapscope::analysis
