#pragma once

#include <bit>
#include <cstdint>
#include <vector>

#include "analysis/replay/block_sizes.h"
#include "analysis/timeline/block_records.h"
#include "analysis/timeline/cell_table.h"

namespace heapscope::analysis {

// Histograms for each lane and period. Bin 0 holds the values 0 and 1; bin n those above 2^(n-1), up to 2^n.
class BinCounter {
 public:
  struct Sum {
    Amount amount;
    uint64_t slack = 0;
  };

  BinCounter(size_t lanes, size_t periods) : lanes_(lanes), bins_(lanes * periods * kBins) {}

  Sum& of(uint32_t lane, Period period, uint64_t value) {
    return bins_[index_of(lane, period, std::bit_width(value - (value != 0)))];
  }
  void add(const std::vector<BinCell>& cells);  // whose slices are the periods less one

  std::vector<BinCell> cells(const std::vector<Slice>& slice_of_period) const;

 private:
  static constexpr size_t kBins = 65;

  size_t index_of(uint32_t lane, Period period, size_t bin) const { return (period * lanes_ + lane) * kBins + bin; }

  size_t lanes_;
  std::vector<Sum> bins_;
};

// Counts blocks into the cells and histograms of an activity that has its moments, lanes and sites. Blocks may come in
// any order, but in that of their frees they are counted fastest.
class BlockCounter {
 public:
  BlockCounter(const trace::Catalog& catalog, Activity& activity, CellTable& table);

  void add(std::span<const BlockRecord> records);
  void add(const Activity& part);  // a finished count into a copy of the activity, which has not been shrunk
  void add(std::span<const trace::FoldedMoment> moments,
           std::span<const trace::FoldedCell> cells);  // into no histogram
  void finish();

 private:
  void make_room();
  void add_to_bins(const BlockRecord& record, Period born, const Amount& amount, bool freed);
  void add_unusual(const BlockRecord& record, uint32_t site);
  void flush();

  const trace::Catalog& catalog_;
  Activity& activity_;
  SiteMap& site_map_;
  CellTable& table_;
  uint64_t sample_bytes_;
  BlockSizes block_sizes_;
  BinCounter sizes_;
  BinCounter lifetimes_;
  std::vector<Period> last_period_;  // by process

  // Most blocks die in the period of their birth. Those of the current one are summed by site, without hashing.
  Period period_ = 0;
  trace::BlockNumber first_block_ = 0;
  uint64_t first_index_ = 0;
  uint64_t end_index_ = 0;
  std::vector<Amount> pending_;
  std::vector<uint32_t> touched_;
};

}  // namespace heapscope::analysis
