#pragma once

#include <cstddef>
#include <string>

#include "analysis/policy/summary.h"
#include "output/writers/json_writer.h"

namespace heapscope::output {

struct SummaryReport {
  const trace::Reader& reader;
  const analysis::Calls& calls;
  const analysis::Summary& summary;
  size_t limit = 0;       // for each list of findings
  size_t long_limit = 0;  // for processes and notes
};

std::string summary_text(const SummaryReport& report);
void write_summary(JsonWriter& json, const SummaryReport& report);

}  // namespace heapscope::output
