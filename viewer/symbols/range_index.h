#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

namespace heapscope::symbols {

// Finds the range of addresses that covers an address. Ranges may nest or overlap: the one that begins last wins,
// and of those the one that was added last.
template <typename Value>
class RangeIndex {
 public:
  void add(uint64_t begin, uint64_t end, Value value) {
    const Entry* last = entries_.empty() ? nullptr : &entries_.back();
    sorted_ = sorted_ && (last == nullptr || last->begin <= begin);
    entries_.push_back({begin, end, last != nullptr ? std::max(last->furthest_end, end) : end, std::move(value)});
  }

  const Value* find(uint64_t address) {
    if (!sorted_) sort();
    auto entry =
        std::partition_point(entries_.begin(), entries_.end(), [&](const Entry& one) { return one.begin <= address; });
    while (entry != entries_.begin() && address < (--entry)->furthest_end) {
      if (address < entry->end) return &entry->value;
    }
    return nullptr;
  }

 private:
  struct Entry {
    uint64_t begin;
    uint64_t end;
    uint64_t furthest_end;  // of this entry and all before it
    Value value;
  };

  void sort() {
    std::stable_sort(entries_.begin(), entries_.end(),
                     [](const Entry& a, const Entry& b) { return a.begin < b.begin; });
    uint64_t furthest = 0;
    for (Entry& entry : entries_) entry.furthest_end = furthest = std::max(furthest, entry.end);
    sorted_ = true;
  }

  std::vector<Entry> entries_;
  bool sorted_ = true;
};

}  // namespace heapscope::symbols
