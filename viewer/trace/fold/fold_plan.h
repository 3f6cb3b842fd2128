#pragma once

#include <cstdint>
#include <vector>

#include "trace/fold/past_counter.h"
#include "trace/index/trace_index.h"

namespace heapscope::trace {

// How much a fold gives up. Each of the first three is tried when the one before has left too much. A digest is like
// the third, but has a finer timeline, and all its threads and processes under their old ids.
enum class Severity { kUsual, kNoEvents, kNoSnapshots, kDigest };

// What a fold keeps. Ids and indexes are those of the trace before it.
struct FoldPlan {
  size_t folded_chunks = 0;  // the first so many chunks of events
  uint64_t cut_offset = 0;   // where the last of those ends
  Time cut_time = 0;
  uint64_t cut_index = 0;
  uint64_t copied_bytes = 0;  // of the kept events and snapshots

  std::vector<bool> snapshots;
  std::vector<bool> marks;
  std::vector<bool> processes;  // the others are merged into one
  std::vector<bool> threads;    // the others are merged into one for each process
  PastOutline outline;
};

// Aims at a trace of at most `budget` bytes.
FoldPlan plan_fold(const TraceIndex& trace, uint64_t budget, Severity severity);

}  // namespace heapscope::trace
