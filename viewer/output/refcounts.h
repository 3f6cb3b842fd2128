#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "analysis/events/refcounts.h"
#include "output/writers/json_writer.h"

namespace heapscope::output {

struct CountReport {
  const trace::Reader& reader;
  const analysis::Calls& calls;
  analysis::CountRanking ranking;
  std::optional<analysis::History> history;
  size_t limit = 0;  // for each list
};

std::string refcounts_text(const CountReport& report);
void write_refcounts(JsonWriter& json, const CountReport& report);

}  // namespace heapscope::output
