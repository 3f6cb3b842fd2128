#include "analysis/timeline/activity.h"

#include <algorithm>
#include <future>
#include <numeric>
#include <utility>

#include "analysis/events/allocations.h"
#include "analysis/timeline/life_counter.h"
#include "analysis/timeline/survey.h"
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
std::vector<uint32_t> choose_lanes(const trace::Catalog& catalog, const Survey& survey, size_t site_limit,
                                   std::vector<Lane>& lanes) {
  std::vector<double> of_thread(catalog.threads.size()), of_process(catalog.processes.size());
  for (size_t origin = 0; origin < survey.weights.size(); ++origin) {
    const trace::ThreadId thread = survey.origins.entries()[origin].thread;
    of_thread[thread] += survey.weights[origin];
    of_process[catalog.threads[thread].process] += survey.weights[origin];
  }
  const std::vector<bool> threads =
      heaviest(of_thread, survey.weights.size() > site_limit ? kFewThreadLanes : kMostThreadLanes);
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

// All but the cells and the histograms.
Activity outline_of(const Calls& calls, Survey& survey, size_t site_limit) {
  Activity activity{.moments = std::move(survey.moments), .next_blocks = std::move(survey.next_blocks)};
  std::vector<uint32_t> lane_of_thread = choose_lanes(calls.catalog(), survey, site_limit, activity.lanes);
  activity.sites.reserve(survey.weights.size());
  for (size_t origin = 0; origin < survey.weights.size(); ++origin) {
    const auto [stack, type, thread] = survey.origins.entries()[origin];
    activity.sites.push_back({.lane = lane_of_thread[thread],
                              .stack = stack,
                              .category = category_key(calls, type, stack),
                              .responsible = &calls.responsible(stack),
                              .weight = survey.weights[origin]});
  }
  activity.filing = std::make_shared<Filing>(Filing{std::move(survey.origins),
                                                    merge_sites(calls.catalog(), activity.sites, site_limit),
                                                    std::move(lane_of_thread), std::move(survey.process_end)});
  return activity;
}

void count_frees(const trace::Reader& reader, trace::EventDecoder& decoder, uint64_t end_index, LifeCounter& counter,
                 Progress* progress) {
  const LifeVisitor count = [&](std::span<const Life> lives) { counter.add(lives); };
  reader.replay(decoder, end_index, [&](std::span<const trace::Event> batch, uint64_t first_index) {
    if (progress != nullptr) progress->update(first_index);
    visit_freed(batch, first_index, count);
    return true;
  });
}

// Into a copy of an outline. It merges nothing, so it stops early if it gets too many cells.
Activity count_part(const trace::Reader& reader, trace::EventDecoder& decoder, size_t cell_limit, Activity part) {
  CellTable table(reader.catalog(), part);
  LifeCounter counter(reader.catalog(), part, table);
  while (decoder.position().events < part.moments.back().event_index && table.size() < cell_limit) {
    count_frees(reader, decoder, decoder.position().events + 1, counter, nullptr);
  }
  counter.finish();
  return part;
}

// The second pass. Another thread counts the later half.
void count_lives(const trace::Reader& reader, const ActivityQuery& query, Survey& survey, Activity& activity) {
  CellTable table(reader.catalog(), activity, std::move(survey.essential), query.site_limit, query.cell_limit);
  LifeCounter counter(reader.catalog(), activity, table);
  if (activity.moments.front().event_index < reader.kept_from().event_index)
    counter.add(reader.folded_moments(), reader.load_folded_cells());
  trace::EventDecoder first = query.start != nullptr ? *query.start : reader.start_replay();
  if (survey.middle) {
    const uint64_t middle_index = survey.middle->position().events;
    Activity copy = activity;
    copy.filing = std::make_shared<Filing>(*activity.filing);
    auto later = std::async([&] { return count_part(reader, *survey.middle, query.cell_limit, std::move(copy)); });
    Progress progress("counting blocks", middle_index);
    count_frees(reader, first, middle_index, counter, &progress);
    counter.add(later.get());
  }
  trace::EventDecoder& last = survey.middle ? *survey.middle : first;
  Progress progress("counting blocks", reader.totals().events);
  count_frees(reader, last, activity.moments.back().event_index, counter, &progress);
  visit_unfreed(last, [&](std::span<const Life> lives) { counter.add(lives); });
  counter.finish();
}

void sum_merged(const trace::Catalog& catalog, const std::vector<Amount>& allocated, Activity& activity) {
  std::vector<bool> counted(catalog.stacks.size());
  for (size_t origin = 0; origin < allocated.size(); ++origin) {
    if (!activity.sites[activity.filing->site_of_origin[origin]].merged || allocated[origin].count == 0) continue;
    const trace::StackId stack = activity.filing->origins.entries()[origin].stack;
    activity.merged += allocated[origin];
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
  Survey survey = survey_activity(reader, query);
  Activity activity = outline_of(calls, survey, query.site_limit);
  count_lives(reader, query, survey, activity);
  sum_merged(reader.catalog(), survey.allocated, activity);
  return activity;
}

}  // namespace heapscope::analysis
