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
  const auto reach = [&](trace::Time time) {
    while (line.size() < slices && (line.empty() || time >= line.back().end)) open_slice();
  };
  const auto note_level = [&] { line.back().peak_bytes = std::max(line.back().peak_bytes, live.total()); };
  const auto add_folded = [&](const FoldedSlice& slice) {
    if (slice.in_range) reach(slice.end.time);
    for (const FoldedChange& change : slice.changes) {
      if (scope.has(change.origin)) live.apply(change);
    }
    if (slice.in_range) note_level();
  };
  const auto add_batch = [&](const Batch& batch) {
    for (const trace::Event& event : batch.events) {
      if (event.kind == trace::EventKind::kCount || !scope.has(event)) continue;
      if (batch.in_range) reach(event.time);
      live.apply(event);
      if (batch.in_range) note_level();
    }
  };
  replay(reader, scope, add_batch, {.folded = add_folded});
  while (line.size() < slices) open_slice();
  return line;
}

}  // namespace heapscope::analysis
