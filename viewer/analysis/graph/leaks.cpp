#include "analysis/graph/leaks.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "analysis/events/refcounts.h"
#include "analysis/graph/leak_groups.h"
#include "analysis/graph/overdue.h"
#include "names/names.h"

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
    if (!has_history(reader, group.example.snapshot) || group.example.number >= trace::kFirstWalkedNumber) return;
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
    absl::flat_hash_map<trace::StackId, uint64_t> unpaired;
    for (const HistoryEntry& entry : found[i].entries) {
      if (entry.change <= 0 || entry.unpaired == 0) continue;
      if (!unpaired.contains(entry.stack)) lists[i]->push_back(entry.stack);
      unpaired[entry.stack] += entry.unpaired;
    }
    // The pairing is a guess, so the stack with the most unpaired retains is the most credible.
    std::ranges::stable_sort(*lists[i], std::greater(), [&](trace::StackId stack) { return unpaired[stack]; });
  }
}

}  // namespace

Amount Leaks::leaked() const {
  Amount total;
  for (const CycleGroup& group : cycles) total += group.held;
  for (const LostGroup& group : lost) total += group.held;
  for (const OverdueGroup& group : overdue) total += group.held;
  return total;
}

void Leaks::defer_to(const Advisor& whole, const trace::Catalog& catalog) {
  advisor.defer_to(whole);
  for (CycleGroup& group : cycles) group.advice = advisor.advise(catalog, group.links);
}

Leaks group_leaks(const MemoryGraph& graph, const Verdicts& verdicts, size_t snapshot, TestFinder* tests) {
  LeakGroups groups(graph.catalog(), tests);
  groups.add(graph, verdicts, snapshot);
  OverdueGroups overdue(graph.catalog(), tests);
  overdue.add(graph, verdicts, snapshot);
  Leaks leaks = groups.take();
  overdue.move_into(leaks);
  return leaks;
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
                         std::optional<JudgedSnapshot>* last, TestFinder* tests) {
  LeakGroups groups(reader.catalog(), tests);
  OverdueGroups overdue(reader.catalog(), tests);
  for (const size_t snapshot : snapshots) {
    JudgedSnapshot judged(reader, snapshot);
    groups.add(judged.graph, judged.verdicts, snapshot);
    overdue.add(judged.graph, judged.verdicts, snapshot);
    if (last != nullptr && snapshot == snapshots.back()) *last = std::move(judged);
  }
  TraceLeaks leaks{groups.take(), std::move(snapshots)};
  overdue.add_earlier(reader, leaks.snapshots);
  overdue.move_into(leaks);
  add_unpaired_retains(reader, leaks);
  return leaks;
}

TraceLeaks find_leaks(const trace::Reader& reader, std::optional<int> pid, std::optional<JudgedSnapshot>* last,
                      TestFinder* tests) {
  const trace::Table<trace::Process>& processes = reader.catalog().processes;
  std::vector<std::optional<size_t>> latest(processes.size());
  for (size_t index = 0; index < reader.snapshots().size(); index++) latest[reader.snapshots()[index].process] = index;
  std::vector<size_t> snapshots;
  for (trace::ProcessId id = 0; id < processes.size(); id++) {
    if (pid && processes[id].pid != *pid) continue;
    if (latest[id] && processes[id].untraced_reason.empty()) snapshots.push_back(*latest[id]);
  }
  TraceLeaks leaks = find_leaks_in(reader, std::move(snapshots), last, tests);
  for (const CoverageGap& gap : find_gaps(reader, pid)) {
    if (gap.kind <= CoverageGap::Kind::kNoSnapshot) leaks.unjudged.push_back(gap.process);
  }
  return leaks;
}

}  // namespace heapscope::analysis
