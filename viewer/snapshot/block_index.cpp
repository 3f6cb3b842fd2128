#include "snapshot/block_index.h"

#include <algorithm>
#include <bit>

#include "support/parallel.h"

namespace heapscope::snapshot {

BlockIndex::BlockIndex(std::span<const trace::Block> blocks)
    : zones_((kAddressMask >> kZoneShift) + 1), chunks_(kChunks) {
  cut_into_extents(blocks);
  const auto count = static_cast<uint32_t>(extents_.size());
  if (count != 0 && extents_.back().end() > address_bits_) address_bits_ = kAddressMask;
  extents_.push_back({kAddressMask + 1, 1, trace::kNoNode});
  buckets_.push_back(count);
  uint64_t base = 0;
  for (uint32_t first = 0; first < count;) {
    base = std::max(base, round_down(extents_[first].begin, kChunkSize));
    const auto starts_inside = [&](const Extent& extent) { return extent.begin < base + kChunkSize; };
    const uint32_t last =
        std::partition_point(extents_.begin() + first, extents_.end() - 1, starts_inside) - extents_.begin();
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
      append_extents(extents_, {done, std::min(end, address)}, open.back());
      done = std::max(done, std::min(end, address));
      if (end > address) break;
      open.pop_back();
    }
    done = std::max(done, address);
  };

  reserve_in_parallel(extents_, blocks.size() + blocks.size() / 64 + 1);
  for (trace::NodeId node = 0; node < blocks.size(); node++) {
    // Nearly every block lies alone.
    if (open.empty() && node + 1 < blocks.size() && end_of(node) <= blocks[node + 1].address) {
      append_extents(extents_, {blocks[node].address, end_of(node)}, node);
      continue;
    }
    cut_up_to(blocks[node].address);
    auto place = open.end();
    while (place != open.begin() && blocks[place[-1]].address == blocks[node].address &&
           end_of(place[-1]) < end_of(node)) {
      --place;
    }
    if (place != open.begin()) nestings_.push_back({node, place[-1]});
    if (place != open.end()) nestings_.push_back({*place, node});
    open.insert(place, node);
    if (node + 1 < blocks.size()) cut_up_to(blocks[node + 1].address);
  }
  cut_up_to(kAddressMask);
}

void BlockIndex::add_chunk(uint64_t base, uint32_t first, uint32_t last) {
  hashed_chunks_[hash_of_chunk(base)] = 1;
  if (extents_[last - 1].end() == base + kChunkSize) hashed_chunks_[hash_of_chunk(base + kChunkSize)] = 1;
  if (zones_[base >> kZoneShift] == 0) {
    zones_[base >> kZoneShift] = static_cast<uint16_t>(chunks_.size() / kChunks);
    chunks_.resize(chunks_.size() + kChunks);
  }
  // With n * n buckets for n extents, at most about 50 blocks share one, however they crowd together.
  const int shift = std::max<int>(kChunkShift - 2 * std::bit_width(last - first - 1), kFinestBucketShift);
  chunks_[chunk_number(base)] = {static_cast<uint32_t>(buckets_.size()), static_cast<uint32_t>(shift)};
  for (uint64_t start = base; start < base + kChunkSize; start += 1 << shift) {
    while (extents_[first].end() <= start) first++;
    buckets_.push_back(first);
  }
}

std::span<const BlockIndex::Extent> BlockIndex::extents_from(uint64_t address) const {
  const std::span<const Extent> all = extents();
  return {std::partition_point(all.begin(), all.end(), [&](const Extent& extent) { return extent.end() <= address; }),
          all.end()};
}

}  // namespace heapscope::snapshot
