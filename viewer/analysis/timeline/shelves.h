#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <tuple>
#include <vector>

#include "analysis/stacks/calls.h"
#include "analysis/timeline/lives.h"

namespace heapscope::analysis {

// The larger block, and of equal ones that which lives longer.
inline bool is_listed_before(const Life& a, const Life& b) {
  return std::tie(b.size, b.lifetime, a.number) < std::tie(a.size, a.lifetime, b.number);
}

// Numbers the keys of GroupBy::kCategory without gaps: types, then functions.
class CategoryNumbers {
 public:
  explicit CategoryNumbers(const Calls& calls) : calls_(calls), types_(calls.catalog().types.size()) {}

  size_t size() const { return types_ + calls_.function_count(); }
  size_t of(const Life& life) const {
    return life.type != 0 ? life.type : types_ + calls_.responsible(life.stack).function;
  }

 private:
  const Calls& calls_;
  size_t types_;
};

// The blocks of one category and sort that come first in a list. Never empty.
struct Shelf {
  bool has_dropped() const { return first_dropped <= last_dropped; }
  void note_dropped(trace::BlockNumber number) {
    first_dropped = std::min(first_dropped, number);
    last_dropped = std::max(last_dropped, number);
  }

  unsigned sort = 0;
  trace::BlockNumber first_dropped = kNever;  // the others have numbers between these two
  trace::BlockNumber last_dropped = 0;
  std::vector<Life> blocks;  // a heap with the last on top, until it is taken
};

// Keeps the first `limit` blocks of each category and sort. What the sorts mean is up to the caller.
class Shelves {
 public:
  static constexpr unsigned kSorts = 3;

  Shelves(const Calls& calls, size_t limit);

  template <typename SortOf>
  [[gnu::flatten]] void offer(std::span<const Life> lives, const SortOf& sort_of) {
    uint32_t places[trace::kLongestBatch];
    for (size_t at = 0; at < lives.size(); ++at) {
      places[at] = categories_.of(lives[at]) * kSorts + sort_of(lives[at]);
    }
    shelve(lives, places);
  }

  // Starts anew. Each shelf is in the order of a list; the fullest are cut until about `limit` blocks are left.
  std::vector<Shelf> take(size_t limit = SIZE_MAX);

 private:
  void shelve(std::span<const Life> lives, const uint32_t* places);
  void add(uint32_t place, const Life& life);

  CategoryNumbers categories_;
  size_t limit_;
  std::vector<uint32_t> slots_;                         // by place: category and sort
  std::vector<Shelf> shelves_ = std::vector<Shelf>(1);  // slot 0 stands for none, and stays empty
};

}  // namespace heapscope::analysis
