#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>

#include "analysis/events/refcounts.h"
#include "output/result_writer.h"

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

// Writes the key `events` of a history.
void write_count_events(ResultWriter& out, std::span<const analysis::HistoryEntry> entries);

}  // namespace heapscope::output
