#pragma once

#include <cstddef>
#include <string>

#include "analysis/graph/retention.h"
#include "analysis/stacks/calls.h"
#include "output/writers/json_writer.h"

namespace heapscope::output {

std::string why_text(const trace::Reader& reader, const analysis::Subjects& subjects, size_t limit);

// The keys of `why --json`, within an open object.
void write_why(JsonWriter& json, const trace::Reader& reader, const analysis::Subjects& subjects,
               const analysis::Retention& retention, size_t limit);

// A table of the first few, indented.
std::string retained_text(const analysis::Calls& calls, const std::vector<analysis::RetainedType>& retained);

}  // namespace heapscope::output
