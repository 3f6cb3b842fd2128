#pragma once

#include <cstddef>
#include <string>

#include "analysis/graph/leaks.h"
#include "analysis/stacks/calls.h"
#include "output/result_writer.h"

namespace heapscope::output {

// `limit` is for each list of findings.
std::string leaks_text(const trace::Reader& reader, const analysis::Calls& calls, const analysis::TraceLeaks& leaks,
                       size_t limit, size_t stack_depth);

// The keys that describe one ring, and those of all findings. `part_limit` is for the lists within a finding.
void write_ring_keys(ResultWriter& out, const analysis::CycleGroup& cycle);
void write_findings(ResultWriter& out, const analysis::Leaks& leaks, size_t limit, size_t part_limit);

// The keys of `leaks --json`, within an open object.
void write_leaks(JsonWriter& json, const trace::Reader& reader, const analysis::TraceLeaks& leaks, size_t limit);

}  // namespace heapscope::output
