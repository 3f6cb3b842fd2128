#pragma once

#include <cstddef>
#include <string>

#include "analysis/stacks/calls.h"
#include "analysis/graph/leaks.h"
#include "output/writers/json_writer.h"

namespace heapscope::output {

// `limit` is for each list of findings.
std::string leaks_text(const trace::Reader& reader, const analysis::Calls& calls, const analysis::TraceLeaks& leaks,
                       size_t limit, size_t stack_depth);

// The keys of `leaks --json`, within an open object.
void write_leaks(JsonWriter& json, const trace::Reader& reader, const analysis::TraceLeaks& leaks, size_t limit);

}  // namespace heapscope::output
