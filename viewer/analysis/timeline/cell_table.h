#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <vector>

#include "analysis/timeline/activity.h"

namespace heapscope::analysis {

// A period is a slice that is numbered from 0. Period p ends at moment p, so period 0 precedes the timeline and the
// last follows it.
using Period = uint32_t;

// The cells of an activity while they are counted. To stay within its limit, it merges the activity's sites and
// lanes, and drops moments, which joins the period after each to the one before.
class CellTable {
 public:
  // `essential` says which moments must stay. Without limits, nothing is merged.
  CellTable(const trace::Catalog& catalog, Activity& activity, std::vector<bool> essential = {},
            size_t site_limit = SIZE_MAX, size_t cell_limit = UINT32_MAX);

  void add(uint32_t site, Period born, Period until, bool freed, const Amount& amount) {
    cells_[pack({site, born, until, freed})] += amount;
  }

  size_t size() const { return cells_.size(); }
  bool is_overfull() const { return cells_.size() > overfull_at_; }
  void make_room();  // renumbers the sites

  // Puts the cells into the activity, and takes the dropped moments out. Returns the slice of each period.
  std::vector<Slice> finish();

 private:
  struct Key {
    uint32_t site;
    Period born;
    Period until;
    bool freed;
  };

  uint64_t pack(const Key& key) const {
    return uint64_t{key.site} << 32 | joined_[key.born] << 16 | joined_[key.until] << 1 | uint32_t{key.freed};
  }
  static Key unpack(uint64_t packed);

  bool drop_moments();
  bool drop_threads();
  void renumber(const std::vector<uint32_t>& new_index);
  void shrink_to(size_t limit);

  const trace::Catalog& catalog_;
  Activity& activity_;
  std::vector<bool> essential_;
  size_t site_limit_;
  size_t cell_limit_;
  size_t overfull_at_;
  bool threads_dropped_ = false;
  std::vector<Period> joined_;  // by period: the first of those that it is joined with
  absl::flat_hash_map<uint64_t, Amount> cells_;
};

}  // namespace heapscope::analysis
