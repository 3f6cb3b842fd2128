#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/events/allocations.h"
#include "analysis/events/process_roles.h"
#include "analysis/graph/leaks.h"
#include "analysis/graph/owner_growth.h"
#include "analysis/policy/memory_kill.h"
#include "analysis/replay/totals.h"

namespace heapscope::analysis {

// Leaks, if finding them takes about a second or less.
struct QuickLeaks {
  std::optional<TraceLeaks> found;
  std::string no_verdict;         // why the trace supports none; empty also where it is only too large
  std::vector<CoverageGap> gaps;  // in what was found
};
QuickLeaks quick_leaks(const trace::Reader& reader, const RangeTotals& totals, std::optional<int> pid);

struct Summary {
  Scope scope;
  RangeTotals totals;
  std::optional<MemoryKill> memory_kill;
  uint64_t peak_resident_bytes = 0;  // of the largest process; 0 if unknown
  // The account that `resident` shows, if live blocks explain little of it; else null.
  const trace::ResidentAccount* unexplained_resident = nullptr;
  std::optional<size_t> largest_snapshot;
  std::vector<Role> roles;
  QuickLeaks leaks;
  std::vector<SteadyOwner> growing;

  bool read_events = false;     // false for a trace that is too long to answer at once
  std::vector<Group> at_peak;   // by responsible function, the most `live` first
  std::vector<Group> churners;  // likewise, the most transient blocks first
};

// `scope` holds the processes of `pid`.
Summary summarize(const trace::Reader& reader, const Calls& calls, const Scope& scope, std::optional<int> pid,
                  size_t limit);

}  // namespace heapscope::analysis
