#include "analysis/timeline/top_lists.h"

#include <numeric>
#include <utility>

namespace heapscope::analysis {

TopLists::TopLists(const Calls& calls, size_t limit)
    : categories_(calls), limit_(limit), slots_(categories_.size() * kGroups) {}

[[gnu::flatten]] void TopLists::add_to_lists(std::span<const BlockRecord> records, const uint32_t* keys) {
  for (const BlockRecord& record : records) {
    const uint32_t key = *keys++;
    TopList& list = lists_[slots_[key]];
    if (list.blocks.size() == limit_ && !is_listed_before(record, list.blocks.front())) {
      list.note_dropped(record.number);
    } else {
      add(key, record);
    }
  }
}

[[gnu::noinline]] void TopLists::add(uint32_t key, const BlockRecord& record) {
  uint32_t& slot = slots_[key];
  if (slot == 0) {
    slot = lists_.size();
    lists_.push_back({.group = key % kGroups});
  }
  std::vector<BlockRecord>& heap = lists_[slot].blocks;
  const auto order = [](const BlockRecord& a, const BlockRecord& b) { return is_listed_before(a, b); };
  if (heap.size() == limit_) {
    lists_[slot].note_dropped(heap.front().number);
    std::pop_heap(heap.begin(), heap.end(), order);
    heap.pop_back();
  }
  heap.push_back(record);
  std::push_heap(heap.begin(), heap.end(), order);
}

std::vector<TopList> TopLists::take(size_t limit) {
  std::vector<TopList> taken = std::exchange(lists_, std::vector<TopList>(1));
  taken.erase(taken.begin());
  size_t longest = limit_;
  const auto add_kept = [&](size_t sum, const TopList& list) { return sum + std::min(longest, list.blocks.size()); };
  while (longest > 1 && std::accumulate(taken.begin(), taken.end(), size_t{0}, add_kept) > limit) longest /= 2;
  for (TopList& list : taken) {
    slots_[categories_.of(list.blocks.front()) * kGroups + list.group] = 0;
    std::sort_heap(list.blocks.begin(), list.blocks.end(), is_listed_before);
    for (; list.blocks.size() > longest; list.blocks.pop_back()) list.note_dropped(list.blocks.back().number);
    list.blocks.shrink_to_fit();
  }
  return taken;
}

}  // namespace heapscope::analysis
