#include "analysis/activity/activity.h"

#include <algorithm>
#include <numeric>
#include <tuple>
#include <utility>

#include "analysis/activity/survey.h"
#include "analysis/allocations.h"
#include "analysis/histograms.h"

namespace heapscope::analysis {
namespace {

constexpr size_t kMostThreadLanes = 64;
constexpr size_t kFewThreadLanes = 4;  // where stacks must be merged, more lanes would cost too many of them
constexpr size_t kMostProcessLanes = 32;

// Too many cells cost stacks first, then threads, then the timeline's resolution, and only then categories.
constexpr size_t kSitesBeforeSlices = 4000;
constexpr size_t kFewestSlices = 80;
constexpr size_t kFewestSites = 16;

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
  absl::flat_hash_map<std::pair<uint32_t, uint32_t>, uint32_t> known;
  std::vector<uint32_t> lane_of_thread(catalog.threads.size());
  for (trace::ThreadId thread = 0; thread < catalog.threads.size(); ++thread) {
    if (of_thread[thread] == 0) continue;
    const trace::ProcessId process = catalog.threads[thread].process;
    const Lane lane = processes[process] ? Lane{process, threads[thread] ? thread : kMergedId} : Lane{};
    const auto [entry, is_new] = known.try_emplace(std::pair(lane.process, lane.thread), lanes.size());
    if (is_new) lanes.push_back(lane);
    lane_of_thread[thread] = entry->second;
  }
  return lane_of_thread;
}

// Histograms for each lane and period; see CellCounter for periods.
class BinCounter {
 public:
  BinCounter(size_t lanes, size_t periods) : periods_(periods), bins_(lanes * periods * Histograms::kBins) {}

  void add(uint32_t lane, uint32_t period, uint64_t value, const Amount& amount, uint64_t block_bytes) {
    Sum& sum = bins_[(lane * periods_ + period) * Histograms::kBins + bin_of(value)];
    sum.amount += amount;
    sum.block_bytes += block_bytes;
  }

  std::vector<BinCell> cells(const std::vector<Slice>& slice_of_period) const {
    std::vector<BinCell> found;
    for (uint32_t lane = 0; lane < bins_.size() / periods_ / Histograms::kBins; ++lane) {
      for (uint32_t bin = 0; bin < Histograms::kBins; ++bin) {
        for (uint32_t period = 1; period < periods_; ++period) {
          const Sum& sum = bins_[(lane * periods_ + period) * Histograms::kBins + bin];
          if (sum.amount.count == 0) continue;
          const Slice slice = slice_of_period[period];
          if (found.empty() || found.back().lane != lane || found.back().bin != bin || found.back().slice != slice) {
            found.push_back({lane, slice, bin});
          }
          found.back().amount += sum.amount;
          found.back().block_bytes += sum.block_bytes;
        }
      }
    }
    return found;
  }

 private:
  struct Sum {
    Amount amount;
    uint64_t block_bytes = 0;
  };

  size_t periods_;
  std::vector<Sum> bins_;
};

// The second pass. Period p ends at the survey's moment p, so period 0 precedes the timeline and the last follows it.
// Dropping a moment joins the period after it to the one before.
class CellCounter {
 public:
  CellCounter(const trace::Reader& reader, const Calls& calls, const ActivityQuery& query, Survey survey)
      : catalog_(reader.catalog()),
        query_(query),
        survey_(std::move(survey)),
        lane_of_thread_(choose_lanes(catalog_, survey_, query.site_limit, activity_.lanes)),
        block_sizes_(catalog_),
        sizes_(activity_.lanes.size(), survey_.moments.size() + 1),
        lifetimes_(activity_.lanes.size(), survey_.moments.size() + 1),
        site_limit_(query.site_limit),
        joined_(survey_.moments.size() + 1),
        pending_(survey_.weights.size()) {
    std::iota(joined_.begin(), joined_.end(), 0);
    for (const uint64_t end : survey_.process_end) {
      last_period_.push_back(std::partition_point(survey_.moments.begin(), survey_.moments.end(),
                                                  [&](const Moment& moment) { return moment.event_index <= end; }) -
                             survey_.moments.begin());
    }
    for (size_t origin = 0; origin < survey_.weights.size(); ++origin) {
      const auto [stack, type, thread] = survey_.origins.entries()[origin];
      activity_.sites.push_back({.lane = lane_of_thread_[thread],
                                 .stack = stack,
                                 .category = category_key(calls, type, stack),
                                 .responsible = &calls.responsible(stack),
                                 .weight = survey_.weights[origin]});
    }
    site_of_origin_ = merge_sites(catalog_, activity_.sites, site_limit_);
  }

  void add(const Batch& batch) {
    uint64_t index = batch.first_index;
    for (const trace::Event& event : batch.events) {
      while (index >= period_end_) close_period();
      ++index;
      if (event.kind == trace::EventKind::kAllocate) {
        next_block_ = event.block + 1;
        if (query_.scope.has(event)) count_allocation(event);
      } else if (event.kind == trace::EventKind::kFree && query_.scope.has(event)) {
        count_free(event);
      }
    }
  }

  Activity finish() {
    flush();
    shrink_to(query_.cell_limit);
    std::vector<Slice> slice_of_period{-1};
    for (uint32_t period = 1; period < joined_.size(); ++period) {
      if (joined_[period] == period) {
        activity_.moments.push_back(survey_.moments[period - 1]);
        activity_.next_blocks.push_back(period < first_block_.size() ? first_block_[period] : next_block_);
      }
      slice_of_period.push_back(static_cast<Slice>(activity_.moments.size()) - 1);
    }
    std::vector<std::pair<uint64_t, Amount>> sorted(cells_.begin(), cells_.end());
    std::sort(sorted.begin(), sorted.end(), [](const auto& a, const auto& b) { return a.first < b.first; });
    for (const auto& [packed, amount] : sorted) {
      const Key key = unpack(packed);
      activity_.cells.push_back({key.site, slice_of_period[key.born], slice_of_period[key.until], key.freed, amount});
    }
    activity_.sizes = sizes_.cells(slice_of_period);
    activity_.lifetimes = lifetimes_.cells(slice_of_period);
    std::vector<bool> counted(catalog_.stacks.size());
    for (size_t origin = 0; origin < site_of_origin_.size(); ++origin) {
      if (!activity_.sites[site_of_origin_[origin]].merged || survey_.allocated[origin].count == 0) continue;
      const trace::StackId stack = survey_.origins.entries()[origin].stack;
      activity_.merged += survey_.allocated[origin];
      activity_.merged_stacks += !counted[stack];
      counted[stack] = true;
    }
    return std::move(activity_);
  }

 private:
  struct Key {
    uint32_t site;
    uint32_t born;
    uint32_t until;
    bool freed;
  };

  // What an origin did in the current period; most blocks die in the period of their birth.
  struct Pending {
    Amount born;
    Amount freed;
  };

  uint64_t pack(const Key& key) const {
    return uint64_t{key.site} << 32 | joined_[key.born] << 16 | joined_[key.until] << 1 |
           static_cast<uint32_t>(key.freed);
  }
  static Key unpack(uint64_t packed) {
    const auto low = static_cast<uint32_t>(packed);
    return {static_cast<uint32_t>(packed >> 32), low >> 16, (low & 0xffff) >> 1, (low & 1) != 0};
  }
  uint32_t period() const { return first_block_.size() - 1; }

  void count_allocation(const trace::Event& event) {
    const Amount amount = weigh(catalog_.settings.sample_bytes, event.size, event.block);
    const uint32_t origin = survey_.origins.of(event);
    if (pending_[origin].born.count == 0) touched_.push_back(origin);
    pending_[origin].born += amount;
    const uint64_t slack = block_sizes_.of(event.size) - event.size;
    sizes_.add(lane_of_thread_[event.thread], period(), event.size, amount, amount.bytes + amount.count * slack);
  }

  void count_free(const trace::Event& event) {
    const Amount amount = weigh(catalog_.settings.sample_bytes, event.size, event.block);
    const uint32_t origin = survey_.origins.of(event);
    uint32_t born = period();
    if (event.block >= first_block_.back()) {
      pending_[origin].freed += amount;
    } else {
      born = std::upper_bound(first_block_.begin(), first_block_.end(), event.block) - first_block_.begin() - 1;
      cells_[pack({site_of_origin_[origin], born, period(), true})] += amount;
      cells_[pack({site_of_origin_[origin], born, last_period_[event.process], false})] -= amount;
    }
    lifetimes_.add(lane_of_thread_[event.thread], born, event.time - std::min(event.time, event.born), amount, 0);
  }

  void flush() {
    for (const uint32_t origin : touched_) {
      const auto [born, freed] = std::exchange(pending_[origin], {});
      const trace::ProcessId process = catalog_.threads[survey_.origins.entries()[origin].thread].process;
      const uint32_t site = site_of_origin_[origin];
      if (freed.count > 0) cells_[pack({site, period(), period(), true})] += freed;
      if (born != freed) cells_[pack({site, period(), last_period_[process], false})] += born - freed;
    }
    touched_.clear();
  }

  void close_period() {
    flush();
    if (cells_.size() > 3 * query_.cell_limit) shrink_to(2 * query_.cell_limit);
    first_block_.push_back(next_block_);
    period_end_ = period() < survey_.moments.size() ? survey_.moments[period()].event_index : UINT64_MAX;
  }

  // Drops every other moment that is not essential, unless few are left.
  bool drop_moments() {
    std::vector<uint32_t> spare;
    for (uint32_t period = 1; period < joined_.size(); ++period) {
      if (joined_[period] == period && !survey_.essential[period - 1]) spare.push_back(period);
    }
    if (spare.size() <= kFewestSlices) return false;
    for (size_t index = 0; index < spare.size(); index += 2) joined_[spare[index]] = 0;
    for (uint32_t period = 2; period < joined_.size(); ++period) {
      if (joined_[period] != period) joined_[period] = joined_[period - 1];
    }
    return true;
  }

  // Joins the sites that differ only in their thread. Does nothing the second time.
  bool drop_threads() {
    if (std::exchange(threads_dropped_, true)) return false;
    std::vector<Lane>& lanes = activity_.lanes;
    absl::flat_hash_map<trace::ProcessId, uint32_t> lane_of_process;
    for (uint32_t lane = 0; lane < lanes.size(); ++lane) {
      const auto [first, is_new] = lane_of_process.try_emplace(lanes[lane].process, lane);
      if (!is_new) lanes[lane].thread = lanes[first->second].thread = kMergedId;
    }
    absl::flat_hash_map<std::tuple<uint32_t, trace::StackId, uint64_t, bool, const Call*>, uint32_t> known;
    std::vector<uint32_t> new_index;
    for (Site site : std::exchange(activity_.sites, {})) {
      site.lane = lane_of_process[lanes[site.lane].process];
      const auto [entry, is_new] = known.try_emplace(
          std::tuple(site.lane, site.stack, site.category, site.merged, site.responsible), known.size());
      if (is_new) {
        activity_.sites.push_back(site);
      } else {
        activity_.sites[entry->second].weight += site.weight;
      }
      new_index.push_back(entry->second);
    }
    renumber(new_index);
    return true;
  }

  void renumber(const std::vector<uint32_t>& new_index) {
    for (uint32_t& site : site_of_origin_) site = new_index[site];
    for (const auto& [packed, amount] : std::exchange(cells_, {})) {
      Key key = unpack(packed);
      key.site = new_index[key.site];
      cells_[pack(key)] += amount;
    }
  }

  void shrink_to(size_t limit) {
    absl::erase_if(cells_, [](const auto& cell) { return cell.second.count == 0 || unpack(cell.first).until == 0; });
    while (cells_.size() > limit && site_limit_ > kFewestSites) {
      const size_t sites = std::min(site_limit_, activity_.sites.size());
      if (sites <= kSitesBeforeSlices && drop_threads()) continue;
      if (sites > kSitesBeforeSlices || !drop_moments()) site_limit_ = std::max(sites / 2, kFewestSites);
      renumber(merge_sites(catalog_, activity_.sites, site_limit_));
    }
  }

  const trace::Catalog& catalog_;
  const ActivityQuery& query_;
  Survey survey_;
  Activity activity_;
  std::vector<uint32_t> lane_of_thread_;
  BlockSizes block_sizes_;
  BinCounter sizes_;
  BinCounter lifetimes_;
  size_t site_limit_;
  bool threads_dropped_ = false;
  std::vector<uint32_t> site_of_origin_;
  std::vector<uint32_t> joined_;                    // by period: the first of those that it is joined with
  std::vector<uint32_t> last_period_;               // by process
  std::vector<trace::BlockNumber> first_block_{0};  // by period, up to the current one
  trace::BlockNumber next_block_ = 0;
  uint64_t period_end_ = survey_.moments[0].event_index;
  std::vector<Pending> pending_;  // by origin
  std::vector<uint32_t> touched_;
  absl::flat_hash_map<uint64_t, Amount> cells_;
};

}  // namespace

Activity summarise_activity(const trace::Reader& reader, const Calls& calls, const ActivityQuery& query) {
  CellCounter counter(reader, calls, query, survey_activity(reader, query));
  replay(reader, query.scope, [&](const Batch& batch) {
    if (query.on_second_pass) query.on_second_pass(batch);
    counter.add(batch);
  });
  return counter.finish();
}

}  // namespace heapscope::analysis
