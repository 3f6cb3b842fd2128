#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "analysis/timeline/activity.h"
#include "trace/codec/event_decoder.h"

namespace heapscope::analysis {

// What a first pass over the events must find out before they can be counted into cells.
struct FirstPass {
  BlockSources sources;
  std::vector<Amount> allocated;  // by source
  std::vector<double> weights;    // by source: its shares of the calls, the bytes, the highs and what was never freed
  std::vector<Moment> moments;
  std::vector<trace::BlockNumber> next_blocks;  // by moment
  std::vector<bool> essential;                  // by moment: the ends, the peaks, marks and snapshots
  std::vector<uint64_t> process_end;            // by process: the index of that event, or UINT64_MAX
  std::optional<trace::EventDecoder> middle;    // of the events that were read, if they are in several chunks
};

FirstPass run_first_pass(const trace::Reader& reader, const ActivityQuery& query);

}  // namespace heapscope::analysis
