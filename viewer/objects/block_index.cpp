#include "objects/block_index.h"

#include <algorithm>

namespace heapscope::objects {

BlockIndex::BlockIndex(std::span<const trace::Block> blocks)
    : zones_((kAddressMask >> kZoneShift) + 1), chunks_(kChunks) {
  cut_into_extents(blocks);
  constexpr uint64_t kChunkSize = 1ULL << kChunkShift;
  uint64_t base = 0;
  for (uint32_t first = 0; first < extents_.size();) {
    base = std::max(base, round_down(extents_[first].begin, kChunkSize));
    uint32_t last = first;
    while (last < extents_.size() && extents_[last].begin < base + kChunkSize) last++;
    add_chunk(base, first, last);
    base += kChunkSize;
    first = extents_[last - 1].end() > base ? last - 1 : last;
  }
}

void BlockIndex::cut_into_extents(std::span<const trace::Block> blocks) {
  // A pointer to a block of no bytes is still a pointer to it.
  const auto end_of = [&](trace::NodeId node) {
    const trace::Block& block = blocks[node];
    return std::min(block.address + std::max<uint64_t>(block.size + block.slack, 1), kAddressMask);
  };
  std::vector<trace::NodeId> open;  // each lies inside the one before it
  uint64_t done = 0;
  const auto cut_up_to = [&](uint64_t address) {
    while (!open.empty()) {
      const uint64_t end = end_of(open.back());
      while (done < std::min(end, address)) {
        const auto size = static_cast<uint32_t>(std::min<uint64_t>(std::min(end, address) - done, 1ULL << 31));
        extents_.push_back({done, size, open.back()});
        done += size;
      }
      if (end > address) break;
      open.pop_back();
    }
    done = std::max(done, address);
  };

  extents_.reserve(blocks.size());
  for (trace::NodeId node = 0; node < blocks.size(); node++) {
    cut_up_to(blocks[node].address);
    auto place = open.end();
    while (place != open.begin() && blocks[place[-1]].address == blocks[node].address &&
           end_of(place[-1]) < end_of(node)) {
      --place;
    }
    if (place != open.begin()) nestings_.push_back({node, place[-1]});
    if (place != open.end()) nestings_.push_back({*place, node});
    open.insert(place, node);
  }
  cut_up_to(kAddressMask);
}

void BlockIndex::add_chunk(uint64_t base, uint32_t first, uint32_t last) {
  if (!may_hold(base)) {
    zones_[base >> kZoneShift] = static_cast<uint16_t>(chunks_.size() / kChunks);
    chunks_.resize(chunks_.size() + kChunks);
  }
  Chunk& chunk = chunks_[chunk_number(base)];
  chunk = {first, last};
  constexpr uint32_t kMostExtentsWithoutBuckets = 32;
  if (last - first <= kMostExtentsWithoutBuckets) return;
  chunk.buckets = static_cast<uint32_t>(buckets_.size());
  for (uint64_t bucket = 0; bucket < kBuckets; bucket++) {
    while (first < last && extents_[first].end() <= base + (bucket << kBucketShift)) first++;
    buckets_.push_back(first);
  }
}

std::span<const BlockIndex::Extent> BlockIndex::extents_from(uint64_t address) const {
  return {std::partition_point(extents_.begin(), extents_.end(),
                               [&](const Extent& extent) { return extent.end() <= address; }),
          extents_.end()};
}

}  // namespace heapscope::objects
