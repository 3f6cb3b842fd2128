#include "analysis/graph/leaks.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "analysis/events/refcounts.h"
#include "analysis/graph/leak_groups.h"
#include "names/names.h"
#include "support/text.h"

namespace heapscope::analysis {
namespace {

bool has_history(const trace::Reader& reader, size_t snapshot) {
  return reader.totals(reader.snapshots()[snapshot].process).count_events > 0;
}

std::vector<History> histories_at(const trace::Reader& reader, size_t snapshot,
                                  const std::vector<trace::BlockNumber>& blocks) {
  return histories(reader, Calls(reader.catalog()), blocks, {.event_index = reader.snapshots()[snapshot].event_index});
}

bool was_recorded(const trace::Catalog& catalog, const History& history) {
  return history.entries.size() > 1 || names::names_type(catalog.settings.refcounts, catalog.types[history.type].name);
}

void add_unpaired_retains(const trace::Reader& reader, Leaks& leaks) {
  std::vector<trace::BlockNumber> blocks;
  std::vector<std::vector<trace::StackId>*> lists;
  size_t latest = 0;
  const auto ask_about = [&](auto& group) {
    if (!has_history(reader, group.example.snapshot)) return;
    latest = std::max(latest, group.example.snapshot);
    blocks.push_back(group.example.number);
    lists.push_back(&group.unpaired_retains);
  };
  for (LostGroup& group : leaks.lost) {
    if (group.unreleased > 0) ask_about(group);
  }
  for (CycleGroup& group : leaks.cycles) {
    if (group.likely) ask_about(group);
  }
  if (blocks.empty()) return;
  const std::vector<History> found = histories_at(reader, latest, blocks);
  for (size_t i = 0; i < found.size(); i++) {
    if (!was_recorded(reader.catalog(), found[i])) continue;
    for (const HistoryEntry& entry : found[i].entries) {
      std::vector<trace::StackId>& stacks = *lists[i];
      if (entry.change > 0 && entry.unpaired > 0 &&
          std::find(stacks.begin(), stacks.end(), entry.stack) == stacks.end()) {
        stacks.push_back(entry.stack);
      }
    }
  }
}

std::string why_no_snapshot(const trace::Process& process) {
  const std::string who = fmt::format("{} (pid {})", base_name(process.program), process.pid);
  if (!process.untraced_reason.empty()) return fmt::format("{} was not traced: {}", who, process.untraced_reason);
  switch (process.ending) {
    case trace::Ending::kRunning:
      return fmt::format("{} has no snapshot yet; take one with 'heapscope snapshot {}'", who, process.pid);
    case trace::Ending::kSignalled:
      return fmt::format(
          "{} has no snapshot, because signal {} ({}) ended it; record with --snapshot 10s, or use "
          "'heapscope snapshot PID' while it runs",
          who, process.status, strsignal(process.status));
    default:
      return fmt::format("{} has no snapshot, so nothing says which of its blocks are leaks", who);
  }
}

}  // namespace

Amount Leaks::leaked() const {
  Amount total;
  for (const CycleGroup& group : cycles) total += group.held;
  for (const LostGroup& group : lost) total += group.held;
  return total;
}

Leaks group_leaks(const MemoryGraph& graph, const Verdicts& verdicts, size_t snapshot) {
  LeakGroups groups(graph.catalog());
  groups.add(graph, verdicts, snapshot);
  return groups.take();
}

CountHistory count_history(const trace::Reader& reader, size_t snapshot) {
  if (!has_history(reader, snapshot)) return nullptr;
  return [&reader, snapshot](const std::vector<trace::BlockNumber>& blocks) {
    std::vector<bool> never_released;
    for (const History& history : histories_at(reader, snapshot, blocks)) {
      never_released.push_back(!history.entries.empty() && was_recorded(reader.catalog(), history) &&
                               history.entries.front().unpaired > 0);
    }
    return never_released;
  };
}

JudgedSnapshot::JudgedSnapshot(const trace::Reader& reader, size_t snapshot)
    : index(snapshot),
      graph(reader.catalog(), reader.load_snapshot(snapshot)),
      verdicts(judge(graph, count_history(reader, snapshot))) {}

TraceLeaks find_leaks_in(const trace::Reader& reader, std::vector<size_t> snapshots,
                         std::optional<JudgedSnapshot>* last) {
  LeakGroups groups(reader.catalog());
  for (const size_t snapshot : snapshots) {
    JudgedSnapshot judged(reader, snapshot);
    groups.add(judged.graph, judged.verdicts, snapshot);
    if (last != nullptr && snapshot == snapshots.back()) *last = std::move(judged);
  }
  TraceLeaks leaks{groups.take(), std::move(snapshots)};
  add_unpaired_retains(reader, leaks);
  return leaks;
}

TraceLeaks find_leaks(const trace::Reader& reader, std::optional<int> pid, std::optional<JudgedSnapshot>* last) {
  const std::deque<trace::Process>& processes = reader.catalog().processes;
  std::vector<std::optional<size_t>> latest(processes.size());
  for (size_t index = 0; index < reader.snapshots().size(); index++) latest[reader.snapshots()[index].process] = index;
  std::vector<size_t> snapshots;
  std::vector<trace::ProcessId> unjudged;
  for (trace::ProcessId id = 0; id < processes.size(); id++) {
    if (pid && processes[id].pid != *pid) continue;
    if (latest[id] && processes[id].untraced_reason.empty()) {
      snapshots.push_back(*latest[id]);
    } else if (processes[id].ending != trace::Ending::kReplacedByExec) {
      unjudged.push_back(id);
    }
  }
  TraceLeaks leaks = find_leaks_in(reader, std::move(snapshots), last);
  leaks.unjudged = std::move(unjudged);
  return leaks;
}

std::string why_no_verdict(const trace::Reader& reader, std::optional<int> pid) {
  const trace::Catalog& catalog = reader.catalog();
  if (catalog.settings.sample_bytes != 0)
    return "finding leaks needs every block, and this trace was recorded with --sample";
  if (!reader.incomplete_reason().empty() && !reader.is_live())
    return "the trace is incomplete: " + reader.incomplete_reason();
  const int wanted = pid.value_or(catalog.processes.front().pid);
  for (trace::ProcessId id = 0; id < catalog.processes.size(); id++) {
    const trace::Process& process = catalog.processes[id];
    if (process.pid != wanted || process.ending == trace::Ending::kReplacedByExec) continue;
    const bool has_snapshot = std::any_of(reader.snapshots().begin(), reader.snapshots().end(),
                                          [&](const trace::SnapshotInfo& info) { return info.process == id; });
    return process.untraced_reason.empty() && has_snapshot ? "" : why_no_snapshot(process);
  }
  return fmt::format("the trace has no snapshot of the program that process {} ended as", wanted);
}

}  // namespace heapscope::analysis
