#include "analysis/timeline/activity.h"

#include <algorithm>
#include <future>
#include <numeric>
#include <utility>

#include "analysis/events/allocations.h"
#include "analysis/timeline/block_counter.h"
#include "analysis/timeline/first_pass.h"
#include "support/numbering.h"
#include "support/progress.h"

namespace heapscope::analysis {
namespace {

constexpr size_t kMostThreadLanes = 64;
constexpr size_t kFewThreadLanes = 4;  // where stacks must be merged, more lanes would cost too many of them
constexpr size_t kMostProcessLanes = 32;

std::vector<bool> heaviest(const std::vector<double>& weights, size_t limit) {
  std::vector<uint32_t> order(weights.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](uint32_t a, uint32_t b) { return weights[a] > weights[b]; });
  std::vector<bool> chosen(weights.size());
  for (size_t rank = 0; rank < std::min(limit, order.size()); ++rank) chosen[order[rank]] = true;
  return chosen;
}

// Fills `lanes`, and returns the lane of each thread.
std::vector<uint32_t> choose_lanes(const trace::Catalog& catalog, const FirstPass& first_pass, size_t site_limit,
                                   std::vector<Lane>& lanes) {
  std::vector<double> of_thread(catalog.threads.size()), of_process(catalog.processes.size());
  for (size_t source = 0; source < first_pass.weights.size(); ++source) {
    const trace::ThreadId thread = first_pass.sources.entries()[source].thread;
    of_thread[thread] += first_pass.weights[source];
    of_process[catalog.threads[thread].process] += first_pass.weights[source];
  }
  const std::vector<bool> threads =
      heaviest(of_thread, first_pass.weights.size() > site_limit ? kFewThreadLanes : kMostThreadLanes);
  const std::vector<bool> processes = heaviest(of_process, kMostProcessLanes);
  Numbering<std::pair<uint32_t, uint32_t>> known;
  std::vector<uint32_t> lane_of_thread(catalog.threads.size());
  for (trace::ThreadId thread = 0; thread < catalog.threads.size(); ++thread) {
    if (of_thread[thread] == 0) continue;
    const trace::ProcessId process = catalog.threads[thread].process;
    const Lane lane = processes[process] ? Lane{process, threads[thread] ? thread : kMergedId} : Lane{};
    const auto [index, is_new] = known.insert({lane.process, lane.thread});
    if (is_new) lanes.push_back(lane);
    lane_of_thread[thread] = index;
  }
  return lane_of_thread;
}

// An Activity that has everything but its cells and histograms.
Activity outline_of(const Calls& calls, FirstPass& first_pass, size_t site_limit) {
  Activity activity{.moments = std::move(first_pass.moments), .next_blocks = std::move(first_pass.next_blocks)};
  std::vector<uint32_t> lane_of_thread = choose_lanes(calls.catalog(), first_pass, site_limit, activity.lanes);
  activity.sites.reserve(first_pass.weights.size());
  for (size_t source = 0; source < first_pass.weights.size(); ++source) {
    const auto [stack, type, thread] = first_pass.sources.entries()[source];
    activity.sites.push_back({.lane = lane_of_thread[thread],
                              .stack = stack,
                              .category = category_key(calls, type, stack),
                              .responsible = &calls.responsible(stack),
                              .weight = first_pass.weights[source]});
  }
  activity.site_map = std::make_shared<SiteMap>(SiteMap{std::move(first_pass.sources),
                                                        merge_sites(calls.catalog(), activity.sites, site_limit),
                                                        std::move(lane_of_thread), std::move(first_pass.process_end)});
  return activity;
}

void count_frees(const trace::Reader& reader, trace::EventDecoder& decoder, uint64_t end_index, BlockCounter& counter,
                 Progress* progress) {
  const RecordVisitor count = [&](std::span<const BlockRecord> records) { counter.add(records); };
  reader.replay(decoder, end_index, [&](std::span<const trace::Event> batch, uint64_t first_index) {
    if (progress != nullptr) progress->update(first_index);
    visit_freed(batch, first_index, count);
    return true;
  });
}

// Counts one part of the events into a copy of the outline. It merges nothing, so it stops early if it gets too many
// cells.
Activity count_part(const trace::Reader& reader, trace::EventDecoder& decoder, size_t cell_limit, Activity part) {
  CellTable table(reader.catalog(), part);
  BlockCounter counter(reader.catalog(), part, table);
  while (decoder.position().events < part.moments.back().event_index && table.size() < cell_limit) {
    count_frees(reader, decoder, decoder.position().events + 1, counter, nullptr);
  }
  counter.finish();
  return part;
}

// The second pass. Another thread counts the later half.
void count_blocks(const trace::Reader& reader, const ActivityQuery& query, FirstPass& first_pass, Activity& activity) {
  CellTable table(reader.catalog(), activity, std::move(first_pass.essential), query.site_limit, query.cell_limit);
  BlockCounter counter(reader.catalog(), activity, table);
  if (activity.moments.front().event_index < reader.kept_from().event_index)
    counter.add(reader.folded_moments(), reader.load_folded_cells());
  trace::EventDecoder first = query.start != nullptr ? *query.start : reader.start_replay();
  if (first_pass.middle) {
    const uint64_t middle_index = first_pass.middle->position().events;
    Activity copy = activity;
    copy.site_map = std::make_shared<SiteMap>(*activity.site_map);
    auto later = std::async([&] { return count_part(reader, *first_pass.middle, query.cell_limit, std::move(copy)); });
    Progress progress("counting blocks", middle_index);
    count_frees(reader, first, middle_index, counter, &progress);
    counter.add(later.get());
  }
  trace::EventDecoder& last = first_pass.middle ? *first_pass.middle : first;
  Progress progress("counting blocks", reader.totals().events);
  count_frees(reader, last, activity.moments.back().event_index, counter, &progress);
  visit_unfreed(last, [&](std::span<const BlockRecord> records) { counter.add(records); });
  counter.finish();
}

void sum_merged(const trace::Catalog& catalog, const std::vector<Amount>& allocated, Activity& activity) {
  std::vector<bool> counted(catalog.stacks.size());
  for (size_t source = 0; source < allocated.size(); ++source) {
    if (!activity.sites[activity.site_map->site_of_source[source]].merged || allocated[source].count == 0) continue;
    const trace::StackId stack = activity.site_map->sources.entries()[source].stack;
    activity.merged += allocated[source];
    activity.merged_stacks += !counted[stack];
    counted[stack] = true;
  }
}

}  // namespace

Slice Activity::slice_of_event(uint64_t index) const {
  const auto precedes = [&](const Moment& moment) { return moment.event_index <= index; };
  return static_cast<Slice>(std::partition_point(moments.begin(), moments.end(), precedes) - moments.begin()) - 1;
}

Slice Activity::slice_of_block(trace::BlockNumber number) const {
  return static_cast<Slice>(std::upper_bound(next_blocks.begin(), next_blocks.end(), number) - next_blocks.begin()) - 1;
}

Activity summarise_activity(const trace::Reader& reader, const Calls& calls, const ActivityQuery& query) {
  FirstPass first_pass = run_first_pass(reader, query);
  Activity activity = outline_of(calls, first_pass, query.site_limit);
  count_blocks(reader, query, first_pass, activity);
  sum_merged(reader.catalog(), first_pass.allocated, activity);
  return activity;
}

}  // namespace heapscope::analysis
