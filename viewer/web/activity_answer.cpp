#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "analysis/events/allocations.h"
#include "analysis/timeline/resident_curve.h"
#include "support/numbering.h"
#include "support/units.h"
#include "web/answer.h"
#include "web/event_answers.h"

namespace heapscope::web {
namespace {

constexpr size_t kResidentColumns = 400;

int64_t id_or_merged(uint32_t id) { return id == analysis::kMergedId ? -1 : int64_t{id}; }

using CategoryList = Numbering<uint64_t>;  // those that an answer mentions

void write_categories(Answer& answer, const CategoryList& categories) {
  for (const uint64_t key : categories.keys()) answer.tell_apart(key);
  answer.objects("categories", categories.keys(), [&](uint64_t key) { answer.category_keys(key); });
}

void write_bins(Answer& answer, std::string_view name, const std::vector<analysis::BinCell>& bins) {
  answer.key(name).begin_object();
  answer.column("lane", bins, [](auto& bin) { return bin.lane; });
  answer.column("slice", bins, [](auto& bin) { return bin.slice; });
  answer.column("bin", bins, [](auto& bin) { return bin.bin; });
  answer.column("count", bins, [](auto& bin) { return bin.amount.count; });
  answer.column("bytes", bins, [](auto& bin) { return bin.amount.bytes; });
  answer.column("slack", bins, [](auto& bin) { return bin.slack; });
  answer.end_object();
}

void write_cells(Answer& answer, const std::vector<analysis::Cell>& cells) {
  answer.key("cells").begin_object();
  answer.column("site", cells, [](auto& cell) { return cell.site; });
  answer.column("born", cells, [](auto& cell) { return cell.born; });
  answer.column("span", cells, [](auto& cell) { return cell.until - cell.born; });
  answer.column("freed", cells, [](auto& cell) { return int{cell.freed}; });
  answer.column("count", cells, [](auto& cell) { return cell.amount.count; });
  answer.column("bytes", cells, [](auto& cell) { return cell.amount.bytes; });
  answer.end_object();
}

void write_resident_curves(Answer& answer, const analysis::Activity& activity, const analysis::Scope& scope) {
  std::set<uint32_t> processes{analysis::kMergedId};  // which here stands for all together
  for (const analysis::Lane& lane : activity.lanes) processes.insert(lane.process);
  answer.objects("resident", processes, [&](uint32_t process) {
    analysis::Scope own = scope;
    if (process != analysis::kMergedId) {
      own.processes.assign(answer.calls.catalog().processes.size(), false);
      own.processes[process] = true;
    }
    const auto curve = analysis::resident_curve(answer.calls.catalog(), own, activity.moments.front().time,
                                                activity.moments.back().time, kResidentColumns);
    answer.field("process", id_or_merged(process));
    answer.column("times", curve, [](auto& sample) { return sample.time; });
    answer.column("bytes", curve, [](auto& sample) { return sample.bytes; });
  });
}

std::vector<std::string> what_was_merged(const analysis::Activity& activity, const CategoryList& categories) {
  std::vector<std::string> lines;
  if (activity.merged_stacks > 0) {
    uint64_t bytes = 0;
    for (const analysis::Cell& cell : activity.cells) bytes += cell.born >= 0 ? cell.amount.bytes : 0;
    lines.push_back(
        fmt::format("{}, with {} of the bytes, are merged: each keeps its outer calls and its responsible call.",
                    counted(activity.merged_stacks, "light stack"), format_percent(activity.merged.bytes, bytes)));
    lines.emplace_back(categories.contains(analysis::kMergedCategory) ? "The lightest categories are one row."
                                                                      : "The figures of categories are exact.");
  }
  if (std::any_of(activity.lanes.begin(), activity.lanes.end(),
                  [](auto& lane) { return lane.thread == analysis::kMergedId; })) {
    lines.emplace_back("Some threads or processes are counted together; `heapscope view` can choose any one.");
  }
  return lines;
}

}  // namespace

std::string activity_answer(const analysis::Calls& calls, const analysis::Activity& activity,
                            const analysis::Scope& scope) {
  Answer answer(calls);
  CategoryList categories;
  answer.column("moments", activity.moments, [](auto& moment) { return moment.time; });
  answer.column("events", activity.moments, [](auto& moment) { return moment.event_index; });
  answer.objects("lanes", activity.lanes, [&](const analysis::Lane& lane) {
    answer.field("process", id_or_merged(lane.process)).field("thread", id_or_merged(lane.thread));
  });
  answer.key("sites").begin_object();
  answer.column("lane", activity.sites, [](auto& site) { return site.lane; });
  answer.column("category", activity.sites, [&](auto& site) { return categories.add(site.category); });
  answer.column("caller", activity.sites, [&](const analysis::Site& site) {
    return site.responsible != nullptr ? int64_t{answer.stacks.location_of(*site.responsible)} : -1;
  });
  answer.column("stack", activity.sites, [&](const analysis::Site& site) {
    return site.merged ? answer.stacks.add_merged(site.stack, site.responsible) : answer.stacks.add(site.stack);
  });
  answer.end_object();
  write_categories(answer, categories);
  write_cells(answer, activity.cells);
  write_bins(answer, "sizes", activity.sizes);
  write_bins(answer, "lifetimes", activity.lifetimes);
  write_resident_curves(answer, activity, scope);
  answer.lines("merged", what_was_merged(activity, categories));
  return answer.close();
}

std::string blocks_answer(const analysis::Calls& calls, const std::vector<analysis::BlockRecord>& blocks,
                          const analysis::Activity* activity) {
  Answer answer(calls);
  CategoryList categories;
  answer.objects("blocks", blocks, [&](const analysis::BlockRecord& block) {
    answer.field("category", categories.add(category_key(calls, block.type, block.stack)));
    answer.field("thread", block.thread).field("size", block.size).field("time", block.born);
    answer.stack(block.stack);
    if (block.lifetime != analysis::kNever) answer.field("lifetime", block.lifetime);
    if (activity == nullptr) return;
    answer.key("slices").begin_array().value(activity->slice_of_block(block.number));
    answer.value(activity->slice_of_event(block.freed_index)).end_array();
  });
  write_categories(answer, categories);
  return answer.close();
}

}  // namespace heapscope::web
