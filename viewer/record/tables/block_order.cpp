#include "record/tables/block_order.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "support/parallel.h"

namespace heapscope::record {
namespace {

// The blocks are first dealt out to stretches of the address space, at four
// bytes each, and then every stretch is sorted on its own, within the processor's cache.
constexpr int kStretchBits = 20;

class Stretches {
 public:
  // At first how many blocks the stretch has; after `lay_out`, where its next one goes.
  uint32_t& cursor_of(const TrackedBlock& block) {
    const uint64_t number = block.address() >> kStretchBits;
    if (std::exchange(last_number_, number) != number) last_ = &cursors_[number];
    return *last_;
  }

  // Returns where each begins, and where the last one ends.
  std::vector<uint32_t> lay_out() {
    std::vector<std::pair<uint64_t, uint32_t>> counts(cursors_.begin(), cursors_.end());
    std::sort(counts.begin(), counts.end());
    std::vector<uint32_t> starts = {0};
    for (const auto& [number, count] : counts) {
      cursors_[number] = starts.back();
      starts.push_back(starts.back() + count);
    }
    return starts;
  }

 private:
  absl::flat_hash_map<uint64_t, uint32_t> cursors_;
  uint64_t last_number_ = UINT64_MAX;
  uint32_t* last_ = nullptr;
};

std::vector<TrackedBlock> sorted_stretch(std::span<const TrackedBlock> all, std::span<const uint32_t> indexes) {
  std::vector<uint64_t> keys;
  keys.reserve(indexes.size());
  for (const uint32_t index : indexes) keys.push_back(all[index].address() << 32 | index);
  if (!std::is_sorted(keys.begin(), keys.end())) std::sort(keys.begin(), keys.end());
  std::vector<TrackedBlock> blocks;
  blocks.reserve(keys.size());
  for (const uint64_t key : keys) blocks.push_back(all[static_cast<uint32_t>(key)]);
  return blocks;
}

}  // namespace

void visit_by_address(std::span<const TrackedBlock> all,
                      const std::function<void(std::span<const TrackedBlock>)>& visit) {
  Stretches stretches;
  for (const TrackedBlock& block : all) ++stretches.cursor_of(block);
  const std::vector<uint32_t> starts = stretches.lay_out();
  std::vector<uint32_t> indexes(all.size());
  for (uint32_t index = 0; index < all.size(); ++index) indexes[stretches.cursor_of(all[index])++] = index;
  produce_in_parallel(
      starts.size() - 1,
      [&](size_t stretch) {
        return sorted_stretch(all, {indexes.data() + starts[stretch], indexes.data() + starts[stretch + 1]});
      },
      visit);
}

}  // namespace heapscope::record
