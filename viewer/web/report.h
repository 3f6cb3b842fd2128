#pragma once

#include <string>
#include <string_view>

#include "analysis/policy/suppressions.h"
#include "trace/reader.h"

namespace heapscope::web {

// The page with the answers that matter most, as one file of bounded size. `sources` is an answer of Sources, or empty.
std::string report_page(const trace::Reader& reader, analysis::Suppressions suppressions, std::string_view sources);

std::string comparison_page(const trace::Reader& before, const trace::Reader& after);

}  // namespace heapscope::web
