#include "analysis/policy/summary.h"

#include <algorithm>

#include "analysis/events/resident.h"
#include "analysis/graph/snapshot_choice.h"
#include "analysis/policy/triage.h"

namespace heapscope::analysis {
namespace {

constexpr uint64_t kQuickEvents = 40'000'000;
constexpr uint64_t kQuickBlocks = 2'000'000;

const trace::ResidentAccount* unexplained_account(const trace::Reader& reader, const Scope& scope) {
  constexpr uint64_t kOrdinaryOverhead = 32'000'000;
  const trace::ResidentAccount* account = usual_account(reader, scope.processes);
  if (account == nullptr) return nullptr;
  const uint64_t explained =
      bytes_used_for(*account, trace::Use::kLiveBlocks) + bytes_used_for(*account, trace::Use::kUndividedHeap);
  return account->resident_bytes > explained + std::max(explained, kOrdinaryOverhead) ? account : nullptr;
}

}  // namespace

QuickLeaks quick_leaks(const trace::Reader& reader, const RangeTotals& totals, std::optional<int> pid) {
  QuickLeaks leaks{.no_verdict = why_no_verdict(reader, pid)};
  const bool may_replay = reader.totals().count_events != 0 && reader.kept_events() > kQuickEvents;
  if (leaks.no_verdict.empty() && totals.persistent.count <= kQuickBlocks && !may_replay) {
    leaks.found = find_leaks(reader, pid);
    Suppressions none;
    if (leaks.found->leaked().count != 0) triage(Calls(reader.catalog()), none, *leaks.found);
    leaks.gaps = find_gaps(reader, pid);
  }
  return leaks;
}

Summary summarize(const trace::Reader& reader, const Calls& calls, const Scope& scope, std::optional<int> pid,
                  size_t limit) {
  Summary summary{.scope = scope, .totals = totals(reader, scope)};
  for (const trace::ResidentSample& sample : reader.catalog().resident) {
    if (scope.has(sample.process)) summary.peak_resident_bytes = std::max(summary.peak_resident_bytes, sample.bytes);
  }
  summary.memory_kill = find_memory_kill(reader, calls, scope, limit);
  summary.unexplained_resident = unexplained_account(reader, scope);
  summary.largest_snapshot = largest_snapshot(reader, scope);
  summary.roles = find_roles(reader, calls, scope);
  summary.leaks = quick_leaks(reader, summary.totals, pid);
  summary.read_events = reader.kept_events() <= kQuickEvents;
  if (!summary.read_events) return summary;

  if (reader.catalog().settings.sample_bytes == 0 || !reader.snapshots().empty())
    summary.growing = steady_owners(reader, pid);
  summary.growing.resize(std::min(summary.growing.size(), limit));

  Scope to_peak = scope;
  to_peak.to = summary.totals.peak;
  if (can_divide_at(reader, to_peak.to))
    summary.at_peak = group_allocations(reader, calls, to_peak, GroupBy::kFunction);
  std::erase_if(summary.at_peak, [](const Group& group) { return group.live.count == 0; });
  rank(summary.at_peak, Order::kLive, limit);

  summary.churners = group_allocations(reader, calls, scope, GroupBy::kFunction);
  std::erase_if(summary.churners, [](const Group& group) { return group.transient().count == 0; });
  rank(summary.churners, Order::kTransient, limit);
  return summary;
}

}  // namespace heapscope::analysis
