#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "analysis/timeline/activity.h"
#include "analysis/timeline/block_records.h"
#include "trace/reader.h"

namespace heapscope::web {

// What was traced. `revision` tells one reading of a growing trace from the next.
std::string trace_answer(const trace::Reader& reader, const analysis::Calls& calls, uint64_t revision = 0,
                         bool is_digested = false);

std::string activity_answer(const analysis::Calls& calls, const analysis::Activity& activity,
                            const analysis::Scope& scope);

// With an activity, each block also says in which of its slices it was born and freed.
std::string blocks_answer(const analysis::Calls& calls, const std::vector<analysis::BlockRecord>& blocks,
                          const analysis::Activity* activity = nullptr);

std::string diff_answer(const trace::Reader& before, const trace::Reader& after);

}  // namespace heapscope::web
