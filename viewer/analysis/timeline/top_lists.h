#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <tuple>
#include <vector>

#include "analysis/stacks/calls.h"
#include "analysis/timeline/block_records.h"

namespace heapscope::analysis {

// The larger block comes first, and of equal ones that which lives longer.
inline bool is_listed_before(const BlockRecord& a, const BlockRecord& b) {
  return std::tie(b.size, b.lifetime, a.number) < std::tie(a.size, a.lifetime, b.number);
}

// Numbers the keys of GroupBy::kCategory without gaps: types, then functions.
class CategoryNumbers {
 public:
  explicit CategoryNumbers(const Calls& calls) : calls_(calls), types_(calls.catalog().types.size()) {}

  size_t size() const { return types_ + calls_.function_count(); }
  size_t of(const BlockRecord& record) const {
    return record.type != 0 ? record.type : types_ + calls_.responsible(record.stack).function;
  }

 private:
  const Calls& calls_;
  size_t types_;
};

// A top-k list: the largest blocks of one category and group. It is never empty.
struct TopList {
  bool has_dropped() const { return first_dropped <= last_dropped; }
  void note_dropped(trace::BlockNumber number) {
    first_dropped = std::min(first_dropped, number);
    last_dropped = std::max(last_dropped, number);
  }

  unsigned group = 0;
  trace::BlockNumber first_dropped = kNever;  // the dropped blocks have numbers between these two
  trace::BlockNumber last_dropped = 0;
  std::vector<BlockRecord> blocks;  // a binary heap with the smallest on top, until it is taken
};

// Keeps the largest `limit` blocks of each category and group. What the groups mean is up to the caller.
class TopLists {
 public:
  static constexpr unsigned kGroups = 3;

  TopLists(const Calls& calls, size_t limit);

  template <typename GroupOf>
  [[gnu::flatten]] void offer(std::span<const BlockRecord> records, const GroupOf& group_of) {
    uint32_t keys[trace::kLongestBatch];
    for (size_t at = 0; at < records.size(); ++at) {
      keys[at] = categories_.of(records[at]) * kGroups + group_of(records[at]);
    }
    add_to_lists(records, keys);
  }

  // Returns the lists, each sorted, and starts anew. The longest are shortened until about `limit` blocks are left in
  // all.
  std::vector<TopList> take(size_t limit = SIZE_MAX);

 private:
  void add_to_lists(std::span<const BlockRecord> records, const uint32_t* keys);
  void add(uint32_t key, const BlockRecord& record);

  CategoryNumbers categories_;
  size_t limit_;
  std::vector<uint32_t> slots_;                           // by key: category and group
  std::vector<TopList> lists_ = std::vector<TopList>(1);  // slot 0 stands for none, and stays empty
};

}  // namespace heapscope::analysis
