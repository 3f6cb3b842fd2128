#include "analysis/timeline/block_counter.h"

#include <algorithm>
#include <utility>

namespace heapscope::analysis {

void BinCounter::add(const std::vector<BinCell>& cells) {
  for (const BinCell& cell : cells) {
    Sum& sum = bins_[index_of(cell.lane, cell.slice + 1, cell.bin)];
    sum.amount += cell.amount;
    sum.slack += cell.slack;
  }
}

std::vector<BinCell> BinCounter::cells(const std::vector<Slice>& slice_of_period) const {
  std::vector<BinCell> found;
  for (uint32_t lane = 0; lane < lanes_; ++lane) {
    for (uint32_t bin = 0; bin < kBins; ++bin) {
      for (Period period = 1; period < slice_of_period.size(); ++period) {
        const Sum& sum = bins_[index_of(lane, period, bin)];
        if (sum.amount.count == 0) continue;
        const Slice slice = slice_of_period[period];
        if (found.empty() || found.back().lane != lane || found.back().bin != bin || found.back().slice != slice) {
          found.push_back({lane, slice, bin});
        }
        found.back().amount += sum.amount;
        found.back().slack += sum.slack;
      }
    }
  }
  return found;
}

BlockCounter::BlockCounter(const trace::Catalog& catalog, Activity& activity, CellTable& table)
    : catalog_(catalog),
      activity_(activity),
      site_map_(*activity.site_map),
      table_(table),
      sample_bytes_(catalog.settings.sample_bytes),
      block_sizes_(catalog),
      sizes_(activity.lanes.size(), activity.moments.size() + 1),
      lifetimes_(activity.lanes.size(), activity.moments.size() + 1),
      pending_(activity.sites.size()) {
  for (const uint64_t end : site_map_.process_end) last_period_.push_back(activity.slice_of_event(end) + 1);
}

[[gnu::noinline]] void BlockCounter::make_room() {
  flush();
  table_.make_room();
  pending_.resize(activity_.sites.size());
}

[[gnu::flatten]] void BlockCounter::add(std::span<const BlockRecord> records) {
  if (table_.is_overfull()) make_room();
  uint32_t sites[trace::kLongestBatch];
  const std::span<const uint32_t> site_of_source = site_map_.site_of_source;
  for (size_t at = 0; at < records.size(); ++at) {
    const uint32_t source = site_map_.sources.of(records[at].stack, records[at].type, records[at].thread);
    sites[at] = source < site_of_source.size() ? site_of_source[source] : kMergedId;
  }
  for (size_t at = 0; at < records.size(); ++at) {
    const BlockRecord& record = records[at];
    const uint32_t site = sites[at];
    if (site == kMergedId) continue;  // the first pass did not see it, so it is outside the scope
    if (record.number >= first_block_ && record.freed_index < end_index_) [[likely]] {
      const Amount amount = weigh(sample_bytes_, record.size, record.number);
      if (pending_[site].count == 0) touched_.push_back(sites[at]);
      pending_[site] += amount;
      add_to_bins(record, period_, amount, true);
    } else {
      add_unusual(record, site);
    }
  }
}

void BlockCounter::add(const Activity& part) {
  std::vector<uint32_t> own_site(part.sites.size());
  for (size_t source = 0; source < site_map_.site_of_source.size(); ++source)
    own_site[part.site_map->site_of_source[source]] = site_map_.site_of_source[source];
  for (const Cell& cell : part.cells)
    table_.add(own_site[cell.site], cell.born + 1, cell.until + 1, cell.freed, cell.amount);
  sizes_.add(part.sizes);
  lifetimes_.add(part.lifetimes);
}

void BlockCounter::add(std::span<const trace::FoldedMoment> moments, std::span<const trace::FoldedCell> cells) {
  for (const trace::FoldedCell& cell : cells) {
    if (table_.is_overfull()) make_room();
    const uint32_t source = site_map_.sources.of(cell.stack, cell.type, cell.thread);
    const Period born = activity_.slice_of_block(moments[cell.born].next_block) + 1;
    const Period until = activity_.slice_of_event(moments[cell.until].event_index) + 1;
    const Period beyond = activity_.moments.size();
    if (source >= site_map_.site_of_source.size() || born >= beyond || until == 0) continue;
    table_.add(site_map_.site_of_source[source], born, until, cell.is_freed && until != beyond, cell.amount);
  }
}

void BlockCounter::add_to_bins(const BlockRecord& record, Period born, const Amount& amount, bool freed) {
  const uint32_t lane = site_map_.lane_of_thread[record.thread];
  BinCounter::Sum& by_size = sizes_.of(lane, born, record.size);
  BinCounter::Sum& by_lifetime = lifetimes_.of(lane, born, record.lifetime);
  by_size.slack += amount.count * (block_sizes_.of(record.size) - record.size);
  by_size.amount += amount;
  if (freed) by_lifetime.amount += amount;
}

[[gnu::noinline]] void BlockCounter::add_unusual(const BlockRecord& record, uint32_t site) {
  const std::vector<Moment>& moments = activity_.moments;
  if (record.freed_index < moments.front().event_index) return;
  const bool freed = record.freed_index < moments.back().event_index;
  if (freed && (record.freed_index < first_index_ || record.freed_index >= end_index_)) {
    flush();
    period_ = activity_.slice_of_event(record.freed_index) + 1;
    first_block_ = activity_.next_blocks[period_ - 1];
    first_index_ = moments[period_ - 1].event_index;
    end_index_ = moments[period_].event_index;
  }
  const Period born = activity_.slice_of_block(record.number) + 1;
  const Period until = freed ? period_ : last_period_[catalog_.threads[record.thread].process];
  if (born == moments.size() || until == 0) return;
  const Amount amount = weigh(sample_bytes_, record.size, record.number);
  table_.add(site, born, until, freed, amount);
  add_to_bins(record, born, amount, freed);
}

void BlockCounter::flush() {
  for (const uint32_t site : touched_) table_.add(site, period_, period_, true, std::exchange(pending_[site], {}));
  touched_.clear();
}

void BlockCounter::finish() {
  flush();
  const std::vector<Slice> slice_of_period = table_.finish();
  activity_.sizes = sizes_.cells(slice_of_period);
  activity_.lifetimes = lifetimes_.cells(slice_of_period);
}

}  // namespace heapscope::analysis
