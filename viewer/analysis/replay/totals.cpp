#include "analysis/replay/totals.h"

namespace heapscope::analysis {
namespace {

// The totals that the trace has ready, if they answer for the scope.
const trace::Totals* stored_totals(const trace::Reader& reader, const Scope& scope) {
  const trace::Catalog& catalog = reader.catalog();
  if (catalog.settings.sample_bytes != 0 || scope.thread || scope.from != kStart || scope.to != kEnd) return nullptr;
  std::vector<trace::ProcessId> chosen;
  bool has_all = true;
  for (trace::ProcessId process = 0; process < catalog.processes.size(); ++process) {
    if (reader.totals(process).allocations == 0) continue;
    if (scope.has(process)) chosen.push_back(process);
    has_all &= scope.has(process);
  }
  return has_all ? &reader.totals() : chosen.size() == 1 ? &reader.totals(chosen[0]) : nullptr;
}

}  // namespace

RangeTotals totals(const trace::Reader& reader, const Scope& scope) {
  if (const trace::Totals* stored = stored_totals(reader, scope)) {
    return {.allocated = {stored->allocations, stored->bytes},
            .persistent = {stored->allocations - stored->frees, stored->bytes - stored->freed_bytes},
            .peak_bytes = stored->peak_bytes,
            .peak_time = stored->peak_time,
            .peak = {.event_index = stored->peak_event_index}};
  }
  RangeTotals found;
  LiveBytes live(reader.catalog());
  replay(reader, scope, [&](const Batch& batch) {
    uint64_t index = batch.first_index;
    for (const trace::Event& event : batch.events) {
      ++index;
      if (!scope.has(event)) continue;
      const Amount amount = live.apply(event);
      if (!batch.in_range || live.total() > found.peak_bytes) {
        found.peak_bytes = live.total();
        found.peak_time = event.time;
        found.peak = {.event_index = index};
      }
      if (!batch.in_range || event.block < batch.first_block) continue;
      if (event.kind == trace::EventKind::kAllocate) {
        found.allocated += amount;
        found.persistent += amount;
      } else {
        found.persistent -= amount;
      }
    }
  });
  return found;
}

}  // namespace heapscope::analysis
