#pragma once

#include <cstddef>
#include <string>

#include "analysis/events/diff.h"
#include "output/writers/json_writer.h"

namespace heapscope::output {

std::string diff_text(const analysis::Diff& diff, size_t limit);

// The keys total, types and functions, within an open object.
void write_diff(JsonWriter& json, const analysis::Diff& diff, size_t limit);

}  // namespace heapscope::output
