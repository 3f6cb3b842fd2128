#include "analysis/timeline/shelves.h"

#include <numeric>
#include <utility>

namespace heapscope::analysis {

Shelves::Shelves(const Calls& calls, size_t limit)
    : categories_(calls), limit_(limit), slots_(categories_.size() * kSorts) {}

[[gnu::flatten]] void Shelves::shelve(std::span<const Life> lives, const uint32_t* places) {
  for (const Life& life : lives) {
    const uint32_t place = *places++;
    Shelf& shelf = shelves_[slots_[place]];
    if (shelf.blocks.size() == limit_ && !is_listed_before(life, shelf.blocks.front())) {
      shelf.note_dropped(life.number);
    } else {
      add(place, life);
    }
  }
}

[[gnu::noinline]] void Shelves::add(uint32_t place, const Life& life) {
  uint32_t& slot = slots_[place];
  if (slot == 0) {
    slot = shelves_.size();
    shelves_.push_back({.sort = place % kSorts});
  }
  std::vector<Life>& heap = shelves_[slot].blocks;
  const auto order = [](const Life& a, const Life& b) { return is_listed_before(a, b); };
  if (heap.size() == limit_) {
    shelves_[slot].note_dropped(heap.front().number);
    std::pop_heap(heap.begin(), heap.end(), order);
    heap.pop_back();
  }
  heap.push_back(life);
  std::push_heap(heap.begin(), heap.end(), order);
}

std::vector<Shelf> Shelves::take(size_t limit) {
  std::vector<Shelf> taken = std::exchange(shelves_, std::vector<Shelf>(1));
  taken.erase(taken.begin());
  size_t longest = limit_;
  const auto add_kept = [&](size_t sum, const Shelf& shelf) { return sum + std::min(longest, shelf.blocks.size()); };
  while (longest > 1 && std::accumulate(taken.begin(), taken.end(), size_t{0}, add_kept) > limit) longest /= 2;
  for (Shelf& shelf : taken) {
    slots_[categories_.of(shelf.blocks.front()) * kSorts + shelf.sort] = 0;
    std::sort_heap(shelf.blocks.begin(), shelf.blocks.end(), is_listed_before);
    for (; shelf.blocks.size() > longest; shelf.blocks.pop_back()) shelf.note_dropped(shelf.blocks.back().number);
    shelf.blocks.shrink_to_fit();
  }
  return taken;
}

}  // namespace heapscope::analysis
