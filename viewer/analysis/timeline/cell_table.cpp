#include "analysis/timeline/cell_table.h"

#include <algorithm>
#include <numeric>
#include <tuple>
#include <utility>

namespace heapscope::analysis {
namespace {

// When there are too many cells, stacks are merged first, then threads, then slices of the timeline, and only then
// categories.
constexpr size_t kSitesBeforeSlices = 4000;
constexpr size_t kFewestSlices = 80;
constexpr size_t kFewestSites = 16;

}  // namespace

CellTable::CellTable(const trace::Catalog& catalog, Activity& activity, std::vector<bool> essential, size_t site_limit,
                     size_t cell_limit)
    : catalog_(catalog),
      activity_(activity),
      essential_(std::move(essential)),
      site_limit_(site_limit),
      cell_limit_(cell_limit),
      overfull_at_(3 * cell_limit),
      joined_(activity.moments.size() + 1) {
  std::iota(joined_.begin(), joined_.end(), 0);
}

void CellTable::make_room() {
  shrink_to(2 * cell_limit_);
  overfull_at_ = std::max(overfull_at_, cells_.size() / 2 * 3);
}

std::vector<Slice> CellTable::finish() {
  shrink_to(cell_limit_);
  const std::vector<Moment> moments = std::exchange(activity_.moments, {});
  const std::vector<trace::BlockNumber> next_blocks = std::exchange(activity_.next_blocks, {});
  std::vector<Slice> slice_of_period{-1};
  for (Period period = 1; period < joined_.size(); ++period) {
    if (joined_[period] == period) {
      activity_.moments.push_back(moments[period - 1]);
      activity_.next_blocks.push_back(next_blocks[period - 1]);
    }
    slice_of_period.push_back(static_cast<Slice>(activity_.moments.size()) - 1);
  }
  activity_.cells.clear();
  std::vector<std::pair<uint64_t, Amount>> sorted(cells_.begin(), cells_.end());
  std::sort(sorted.begin(), sorted.end(), [](const auto& a, const auto& b) { return a.first < b.first; });
  for (const auto& [packed, amount] : sorted) {
    const Key key = unpack(packed);
    activity_.cells.push_back({key.site, slice_of_period[key.born], slice_of_period[key.until], key.freed, amount});
  }
  return slice_of_period;
}

CellTable::Key CellTable::unpack(uint64_t packed) {
  const auto low = static_cast<uint32_t>(packed);
  return {static_cast<uint32_t>(packed >> 32), low >> 16, (low & 0xffff) >> 1, (low & 1) != 0};
}

// Drops every other moment that is not essential, unless few are left.
bool CellTable::drop_moments() {
  std::vector<uint32_t> spare;
  for (uint32_t period = 1; period < joined_.size(); ++period) {
    if (joined_[period] == period && !essential_[period - 1]) spare.push_back(period);
  }
  if (spare.size() <= kFewestSlices) return false;
  for (size_t index = 0; index < spare.size(); index += 2) joined_[spare[index]] = 0;
  for (uint32_t period = 2; period < joined_.size(); ++period) {
    if (joined_[period] != period) joined_[period] = joined_[period - 1];
  }
  return true;
}

// Joins the sites that differ only in their thread. Does nothing the second time.
bool CellTable::drop_threads() {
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

void CellTable::renumber(const std::vector<uint32_t>& new_index) {
  for (uint32_t& site : activity_.site_map->site_of_source) site = new_index[site];
  for (const auto& [packed, amount] : std::exchange(cells_, {})) {
    Key key = unpack(packed);
    key.site = new_index[key.site];
    cells_[pack(key)] += amount;
  }
}

void CellTable::shrink_to(size_t limit) {
  while (cells_.size() > limit && site_limit_ > kFewestSites) {
    const size_t sites = std::min(site_limit_, activity_.sites.size());
    if (sites <= kSitesBeforeSlices && drop_threads()) continue;
    if (sites > kSitesBeforeSlices || !drop_moments()) site_limit_ = std::max(sites / 2, kFewestSites);
    renumber(merge_sites(catalog_, activity_.sites, site_limit_));
  }
}

}  // namespace heapscope::analysis
