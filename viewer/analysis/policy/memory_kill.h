#pragma once

#include <optional>
#include <vector>

#include "analysis/events/allocations.h"

namespace heapscope::analysis {

// The largest process that the kernel killed for memory.
struct MemoryKill {
  trace::ProcessId process = 0;
  size_t others = 0;      // that were killed too
  bool is_guess = false;  // the trace was cut as the process's group met its limit, so the recorder died with it
  trace::Time time = 0;
  Amount alive;                    // by the events
  std::vector<Group> functions;    // that allocated those, the most `persistent` first
  std::optional<size_t> snapshot;  // its last
};

// Replays the events if it finds one.
std::optional<MemoryKill> find_memory_kill(const trace::Reader& reader, const Calls& calls, const Scope& scope,
                                           size_t limit);

}  // namespace heapscope::analysis
