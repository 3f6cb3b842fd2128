#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "trace/model/ids.h"

namespace heapscope::trace {

struct ThinningItem {
  Time time = 0;
  uint64_t cost = 1;
  bool must_stay = false;
};

// Which of the items stay, so that they are spread evenly in time and cost at most `budget` together. Those that must
// stay do so even beyond it. The items come roughly in the order of their times.
inline std::vector<bool> thin_evenly(std::span<const ThinningItem> items, uint64_t budget) {
  Time last = 0;
  for (const ThinningItem& item : items) last = std::max(last, item.time);
  std::vector<bool> stays(items.size());
  for (Time spacing = 0;; spacing = std::max(last / 65536 + 1, spacing + spacing / 4 + 1)) {
    const bool only_those_that_must = spacing > last;
    uint64_t cost = 0;
    Time next = 0;
    for (size_t index = 0; index < items.size(); ++index) {
      const ThinningItem& item = items[index];
      stays[index] = item.must_stay || spacing == 0 || (item.time >= next && !only_those_that_must);
      if (!stays[index]) continue;
      cost += item.cost;
      next = item.time + spacing;
    }
    if (cost <= budget || only_those_that_must) return stays;
  }
}

}  // namespace heapscope::trace
