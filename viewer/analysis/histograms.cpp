#include "analysis/histograms.h"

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

Histograms histograms(const trace::Reader& reader, const Scope& scope) {
  const BlockSizes block_sizes(reader.catalog());
  const uint64_t sample_bytes = reader.catalog().settings.sample_bytes;
  Histograms found;
  replay(reader, scope, [&](const Batch& batch) {
    if (!batch.in_range) return;
    for (const trace::Event& event : batch.events) {
      if (!scope.has(event) || event.block < batch.first_block) continue;
      const Amount amount = weigh(sample_bytes, event.size, event.block);
      if (event.kind == trace::EventKind::kAllocate) {
        found.by_size[bin_of(event.size)] += amount;
        found.block_bytes[bin_of(event.size)] +=
            amount.bytes + amount.count * (block_sizes.of(event.size) - event.size);
        found.persistent += amount;
      } else if (event.kind == trace::EventKind::kFree) {
        found.by_lifetime[bin_of(event.time - std::min(event.time, event.born))] += amount;
        found.persistent -= amount;
      }
    }
  });
  return found;
}

}  // namespace heapscope::analysis
