#pragma once

#include <string>

#include "analysis/policy/suppressions.h"
#include "output/writers/json_writer.h"

namespace heapscope::output {

// How many entries were used, and what each hid. Empty if there are no entries.
std::string suppressions_text(const analysis::Suppressions& suppressions);

// The keys suppressed_count, suppressed_bytes and suppressions, within an open object.
void write_suppressions(JsonWriter& json, const analysis::Suppressions& suppressions);

}  // namespace heapscope::output
