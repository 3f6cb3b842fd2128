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
  const auto note_level = [&](bool in_range, trace::Time time, uint64_t index) {
    if (in_range && live.total() <= found.peak_bytes) return;
    found.peak_bytes = live.total();
    found.peak_time = time;
    found.peak = {.event_index = index};
  };
  const auto add_slice = [&](const FoldedSlice& slice) {
    for (const FoldedChange& change : slice.changes) {
      if (!scope.has(change.origin)) continue;
      live.apply(change);
      if (!slice.in_range || change.origin.block < slice.first_block) continue;
      found.allocated += change.allocated;
      found.persistent += change.allocated - change.freed;
    }
    note_level(slice.in_range, slice.end.time, slice.end.event_index);
  };
  const auto add_batch = [&](const Batch& batch) {
    uint64_t index = batch.first_index;
    for (const trace::Event& event : batch.events) {
      ++index;
      if (!scope.has(event)) continue;
      const Amount amount = live.apply(event);
      note_level(batch.in_range, event.time, index);
      if (!batch.in_range || event.block < batch.first_block) continue;
      if (event.kind == trace::EventKind::kAllocate) {
        found.allocated += amount;
        found.persistent += amount;
      } else {
        found.persistent -= amount;
      }
    }
  };
  replay(reader, scope, add_batch, {.folded = add_slice});
  return found;
}

}  // namespace heapscope::analysis
