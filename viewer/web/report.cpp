#include "web/report.h"

#include <fmt/core.h>

#include <algorithm>
#include <future>
#include <optional>

#include "analysis/events/allocations.h"
#include "analysis/graph/snapshot_choice.h"
#include "analysis/policy/triage.h"
#include "analysis/timeline/block_list.h"
#include "web/answer.h"
#include "web/document.h"
#include "web/event_answers.h"
#include "web/snapshot_answers.h"

namespace heapscope::web {
namespace {

using trace::NodeId;

// These budgets keep a file under 10 MB, whatever the trace.
constexpr size_t kListedBlocks = 10'000;
constexpr size_t kListedBlocksOfOneFate = 1000;
constexpr size_t kEmbeddedSnapshots = 12;
constexpr size_t kEmbeddedNodes = 10'000;
constexpr size_t kFewestEmbeddedNodes = 1000;
constexpr size_t kEmbeddedCountEvents = 20'000;
constexpr size_t kInstancesOfOneKind = 200;

// Each further snapshot costs as much time as the first, so no more are embedded once they total this many blocks.
constexpr uint64_t kExploredBlocks = 12'000'000;

std::string embedded_events(const trace::Reader& reader, const analysis::Calls& calls) {
  const analysis::Scope scope{.processes = reader.chosen_processes()};
  auto listing = std::async([&] { return list_blocks(reader, calls, kListedBlocks, kListedBlocksOfOneFate); });
  const analysis::Activity activity = summarise_activity(reader, calls, {.scope = scope});
  std::vector<analysis::BlockRecord> blocks = listing.get();
  std::erase_if(blocks, [&](const analysis::BlockRecord& record) {
    return !scope.has(reader.catalog().threads[record.thread].process);
  });
  return embedded_answer("activity", activity_answer(calls, activity, scope)) +
         embedded_answer("blocks", blocks_answer(calls, blocks, &activity));
}

// The largest, those that the largest leaks are in, then the latest, with those at a peak before the rest.
std::vector<size_t> snapshots_to_embed(const trace::Reader& reader, const analysis::Leaks& leaks) {
  std::vector<size_t> chosen;
  const auto choose = [&](size_t snapshot) {
    if (chosen.size() < kEmbeddedSnapshots && std::count(chosen.begin(), chosen.end(), snapshot) == 0)
      chosen.push_back(snapshot);
  };
  const std::vector<trace::SnapshotInfo>& snapshots = reader.snapshots();
  if (const auto largest = analysis::largest_snapshot(reader)) choose(*largest);
  for (const analysis::CycleGroup& group : leaks.cycles) choose(group.example.snapshot);
  for (const analysis::LostGroup& group : leaks.lost) choose(group.example.snapshot);
  for (const analysis::OverdueGroup& group : leaks.overdue) choose(group.example.snapshot);
  for (size_t index = snapshots.size(); index-- > 0;) {
    if (snapshots[index].cause == trace::SnapshotCause::kPeak) choose(index);
  }
  for (size_t index = snapshots.size(); index-- > 0;) choose(index);
  return chosen;
}

// What the page's lists and findings link to. The lists take turns, so that each has its most important objects in.
std::vector<NodeId> objects_to_embed(const analysis::Explorer& explorer, const analysis::Leaks& leaks,
                                     const std::vector<analysis::DominatorGroup>& dominators,
                                     const std::vector<std::vector<NodeId>>& instances, size_t limit) {
  std::vector<NodeId> wanted;
  if (explorer.graph().block_count() > 0) wanted.push_back(first_object(explorer));
  std::vector<size_t> types, functions;
  for (size_t kind = 0; kind < instances.size(); ++kind)
    (explorer.kinds()[kind].category < analysis::kFunctionCategory ? types : functions).push_back(kind);
  for (std::vector<size_t>* kinds : {&types, &functions})
    std::ranges::stable_sort(*kinds, std::greater(), [&](size_t kind) { return explorer.kinds()[kind].total.bytes; });
  std::vector<std::vector<NodeId>> lists(5);
  for (const analysis::CycleGroup& group : leaks.cycles) {
    for (const analysis::Link& link : group.links) lists[0].push_back(link.from_node);
  }
  for (const analysis::OverdueGroup& group : leaks.overdue) lists[0].push_back(group.example.node);
  for (const analysis::SelfOwnedGroup& group : leaks.self_owned) lists[0].push_back(group.example.node);
  for (const analysis::WeaklyHeldGroup& group : leaks.weakly_held) lists[0].push_back(group.example.node);
  for (const analysis::LostGroup& group : leaks.lost) lists[1].push_back(group.example.node);
  for (const analysis::DominatorGroup& group : dominators) lists[2].push_back(group.example);
  // A search is mostly for a type, so types do not share their list with the many functions of untyped blocks.
  for (const auto& [kinds, list] : {std::pair(&types, &lists[3]), std::pair(&functions, &lists[4])}) {
    for (size_t rank = 0; rank < kInstancesOfOneKind && list->size() < limit; ++rank) {
      for (const size_t kind : *kinds) {
        if (rank < instances[kind].size()) list->push_back(instances[kind][rank]);
      }
    }
  }
  for (size_t turn = 0; turn < limit && wanted.size() < limit; ++turn) {
    for (const std::vector<NodeId>& list : lists) {
      if (turn < list.size()) wanted.push_back(list[turn]);
    }
  }
  return wanted;
}

std::string embedded_snapshot(const trace::Reader& reader, const analysis::Calls& calls, analysis::Explorer& explorer,
                              analysis::Suppressions& suppressions, size_t snapshot, size_t node_limit) {
  const auto embed = [&](std::string_view question, std::string_view json) {
    return embedded_answer(fmt::format("{}-{}", question, snapshot), json);
  };
  analysis::TestFinder tests(reader);
  analysis::TraceLeaks leaks{group_leaks(explorer.graph(), explorer.verdicts(), snapshot, &tests)};
  leaks.defer_to(explorer.advisor(), calls.catalog());
  analysis::triage(calls, suppressions, leaks);
  const std::vector<analysis::DominatorGroup> dominators = dominators_for_page(explorer);
  const auto instances = explorer.instances(kInstancesOfOneKind, false);
  Described described = objects_answer(
      calls, explorer, objects_to_embed(explorer, leaks, dominators, instances, node_limit / 4), node_limit);

  std::string page = embed("kinds", kinds_answer(calls, explorer, dominators)) + embed("objects", described.answer);
  if (reader.snapshots().size() > 1) page += embed("leaks", leaks_answer(calls, leaks, ""));
  if (reader.totals().count_events > 0) {
    const size_t event_limit = kEmbeddedCountEvents * node_limit / kEmbeddedNodes;
    page += embed("histories", histories_answer(reader, calls, explorer, described.objects, event_limit));
  }
  std::erase_if(described.objects, [&](NodeId node) { return explorer.graph().is_root(node); });
  const std::vector<uint64_t>& retained = explorer.dominators().retained_bytes;
  std::sort(described.objects.begin(), described.objects.end(),
            [&](NodeId a, NodeId b) { return std::tie(retained[b], a) < std::tie(retained[a], b); });
  return page + embed("instances", instances_answer(calls, explorer, described.objects));
}

std::string embedded_snapshots(const trace::Reader& reader, const analysis::Calls& calls,
                               analysis::Suppressions& suppressions) {
  std::optional<analysis::JudgedSnapshot> judged;
  analysis::TestFinder tests(reader);
  analysis::TraceLeaks leaks = analysis::find_leaks(reader, std::nullopt, &judged, &tests);
  analysis::triage(calls, suppressions, leaks);
  std::string page = embedded_answer("leaks", leaks_answer(calls, leaks, analysis::why_inconclusive(reader)));
  const std::vector<size_t> chosen = snapshots_to_embed(reader, leaks);
  uint64_t explored = 0;
  for (size_t rank = 0; rank < chosen.size() && explored < kExploredBlocks; ++rank) {
    if (!judged || judged->index != chosen[rank]) judged.emplace(reader, chosen[rank]);
    analysis::Explorer explorer(std::move(*judged), calls);
    explorer.advisor().defer_to(leaks.advisor);
    explored += explorer.graph().block_count();
    const size_t node_limit =
        rank == 0 ? kEmbeddedNodes : std::max(kEmbeddedNodes / chosen.size(), kFewestEmbeddedNodes);
    page += embedded_snapshot(reader, calls, explorer, suppressions, chosen[rank], node_limit);
  }
  return page;
}

}  // namespace

std::string report_page(const trace::Reader& reader, analysis::Suppressions suppressions, std::string_view sources) {
  const analysis::Calls calls(reader.catalog());
  std::string answers = embedded_answer("trace", trace_answer(reader, calls));
  answers += embedded_snapshots(reader, calls, suppressions);
  answers += embedded_events(reader, calls);
  answers += embedded_answer("growth", growth_answer(reader, calls, std::nullopt));
  answers += embedded_answer("resident", resident_answer(reader, calls, reader.chosen_processes()));
  answers += embedded_answer("sources", sources.empty() ? R"({"files":[]})" : sources);
  return document("file", answers);
}

std::string comparison_page(const trace::Reader& before, const trace::Reader& after) {
  return document("comparison", embedded_answer("diff", diff_answer(before, after)));
}

}  // namespace heapscope::web
