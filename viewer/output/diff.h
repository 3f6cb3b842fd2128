#pragma once

#include <cstddef>
#include <string>

#include "analysis/events/diff.h"
#include "output/result_writer.h"

namespace heapscope::output {

std::string diff_text(const analysis::Diff& diff, size_t limit);

// The keys total, types and functions, within an open object.
void write_diff(ResultWriter& out, const analysis::Diff& diff, size_t limit);
void write_diff(JsonWriter& json, const analysis::Diff& diff, size_t limit);

// The keys old and new.
void write_both_runs(JsonWriter& json, const analysis::Figures& before, const analysis::Figures& after);

}  // namespace heapscope::output
