#include "analysis/replay/block_sizes.h"

#include <algorithm>

namespace heapscope::analysis {

BlockSizes::BlockSizes(const trace::Catalog& catalog) {
  for (const auto& [requested, usable] : catalog.block_sizes)
    usable_.try_emplace(requested, std::max(requested, usable));
  for (uint64_t requested = 0; requested < small_.size(); ++requested) small_[requested] = look_up(requested);
}

uint64_t BlockSizes::look_up(uint64_t requested) const {
  const auto found = usable_.find(requested);
  return found == usable_.end() ? requested : found->second;
}

}  // namespace heapscope::analysis
