#include "record/events/block_census.h"

#include "record/tables/block_order.h"
#include "support/parallel.h"

namespace heapscope::record {

std::vector<TrackedBlock> BlockCensus::collect(RecorderCalls& calls) {
  // The recorder should not be the one to wait for a long list's fresh pages.
  constexpr size_t kLongList = 1 << 18;
  void* room = nullptr;
  std::vector<TrackedBlock> blocks;
  for (bool is_first = true; listing; is_first = false) {
    calls.call([&] {
      std::unique_ptr<BlockListing> held = std::move(listing);  // only the recorder may destroy it, also on a failure
      room = held->blocks().data();
      if (held->list_slice()) {
        blocks = std::move(held->blocks());
      } else {
        listing = std::move(held);
      }
    });
    if (is_first && most_blocks >= kLongList) fault_in_parallel(room, most_blocks * sizeof(TrackedBlock));
  }
  return blocks;
}

void BlockCensus::fill(snapshot::StoppedProcess& process, RecorderCalls& calls) {
  const std::vector<TrackedBlock> collected = collect(calls);
  const size_t count = collected.size() + pool_blocks.size();
  const bool has_tags = process.tags.size() > 1;
  reserve_in_parallel(process.blocks, count);
  if (has_tags) reserve_in_parallel(process.tag_of_block, count);
  const auto list = [&](const TrackedBlock& block, uint8_t flags) {
    const uint64_t size = size_of(block);
    if (block.number() < first_own_block) flags |= trace::kInherited;
    process.blocks.push_back({block.address(), size, block.number(),
                              static_cast<uint32_t>(protocol::slack_of(block.extent(), size)), block.stack(), 0,
                              flags});
    if (has_tags) process.tag_of_block.push_back(block.tag() < process.tags.size() ? block.tag() : 0);
  };
  auto pooled = pool_blocks.begin();
  const auto list_pooled_below = [&](uint64_t address) {
    for (; pooled != pool_blocks.end() && pooled->address() < address; ++pooled) list(*pooled, trace::kPoolBlock);
  };
  visit_by_address(collected, [&](std::span<const TrackedBlock> blocks) {
    for (const TrackedBlock& block : blocks) {
      list_pooled_below(block.address());
      list(block, 0);
    }
  });
  list_pooled_below(UINT64_MAX);
}

}  // namespace heapscope::record
