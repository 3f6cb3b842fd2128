#include "analysis/replay/live_curve.h"

#include <algorithm>

#include "analysis/replay/totals.h"

namespace heapscope::analysis {

std::vector<TimeSlice> timeline(const trace::Reader& reader, const Scope& scope, size_t slices) {
  const trace::Time begin = time_of(reader, scope.from);
  const trace::Time span = std::max(time_of(reader, scope.to), begin) - begin;
  LiveBytes live(reader.catalog());
  std::vector<TimeSlice> line;
  const auto open_slice = [&] {
    const size_t count = line.size() + 1;
    line.push_back({begin + span / slices * count + span % slices * count / slices, live.total()});
  };
  replay(reader, scope, [&](const Batch& batch) {
    for (const trace::Event& event : batch.events) {
      if (event.kind == trace::EventKind::kCount || !scope.has(event)) continue;
      while (batch.in_range && line.size() < slices && (line.empty() || event.time >= line.back().end)) open_slice();
      live.apply(event);
      if (batch.in_range) line.back().peak_bytes = std::max(line.back().peak_bytes, live.total());
    }
  });
  while (line.size() < slices) open_slice();
  return line;
}

}  // namespace heapscope::analysis
