#include "analysis/policy/memory_kill.h"

#include <algorithm>

#include "analysis/graph/coverage.h"

namespace heapscope::analysis {
namespace {

bool was_cut_at_limit(const trace::Reader& reader, const trace::Process& process) {
  return process.memory_limit != 0 && process.memory_near_limit >= process.memory_limit / 10 * 9 &&
         is_cut_short(reader, process);
}

}  // namespace

std::optional<MemoryKill> find_memory_kill(const trace::Reader& reader, const Calls& calls, const Scope& scope,
                                           size_t limit) {
  const auto& processes = reader.catalog().processes;
  std::vector<trace::ProcessId> killed;
  for (trace::ProcessId id = 0; id < processes.size(); ++id) {
    if (scope.has(id) && (processes[id].killed_for_memory || was_cut_at_limit(reader, processes[id])))
      killed.push_back(id);
  }
  if (killed.empty()) return std::nullopt;

  MemoryKill kill = {std::ranges::max(killed, {}, [&](trace::ProcessId id) { return reader.totals(id).peak_bytes; }),
                     killed.size() - 1};
  kill.is_guess = !processes[kill.process].killed_for_memory;
  kill.time = kill.is_guess ? reader.duration() : processes[kill.process].end;
  for (size_t index = 0; index < reader.snapshots().size(); ++index) {
    if (reader.snapshots()[index].process == kill.process) kill.snapshot = index;
  }
  if (reader.catalog().settings.has_no_events) return kill;

  Scope own = {.processes = std::vector<bool>(processes.size())};
  own.processes[kill.process] = true;
  kill.functions = group_allocations(reader, calls, own, GroupBy::kFunction);
  kill.alive = sum(kill.functions).persistent;
  std::erase_if(kill.functions, [](const Group& group) { return group.persistent.count == 0; });
  rank(kill.functions, Order::kPersistent, limit);
  return kill;
}

}  // namespace heapscope::analysis
