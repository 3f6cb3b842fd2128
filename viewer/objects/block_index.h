#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "objects/range_set.h"
#include "trace/snapshot.h"

namespace heapscope::objects {

// Finds the block that holds an address, in a few loads. Where blocks nest, the innermost one holds it.
//
//   46        32 31      22 21      9 8      0
//  |    zone    |  chunk   | bucket  |        |
//
// A zone without blocks has no chunks, which refuses almost every word that is no pointer. A chunk with few extents
// has no buckets, so that a huge block costs next to nothing.
class BlockIndex {
 public:
  static constexpr uint64_t kAddressMask = (1ULL << 47) - 1;

  // Usable bytes of one block. Extents do not overlap.
  struct Extent {
    uint64_t begin;
    uint32_t size;
    trace::NodeId node;

    uint64_t end() const { return begin + size; }
  };

  struct Nesting {
    trace::NodeId inner;
    trace::NodeId outer;
  };

  explicit BlockIndex(std::span<const trace::Block> blocks);

  std::span<const Extent> extents() const { return extents_; }  // by address
  std::span<const Nesting> nestings() const { return nestings_; }
  std::span<const Extent> extents_from(uint64_t address) const;  // those that end after the address

  // These take an address within kAddressMask. `find` needs what the two prefetches load, in their order.
  bool may_hold(uint64_t address) const { return zones_[address >> kZoneShift] != 0; }
  [[gnu::always_inline]] void prefetch_bucket(uint64_t address) const { __builtin_prefetch(&first_candidate(address)); }
  [[gnu::always_inline]] void prefetch_extent(uint64_t address) const {
    const Extent* extent = extents_.data() + first_candidate(address);
    __builtin_prefetch(extent);
    __builtin_prefetch(std::min(extent + 4, extents_.data() + extents_.size()));
  }
  trace::NodeId find(uint64_t address) const {
    const uint32_t last = chunks_[chunk_number(address)].last;
    for (uint32_t i = first_candidate(address); i < last; i++) {
      const Extent& extent = extents_[i];
      if (address < extent.end()) return address >= extent.begin ? extent.node : trace::kNoNode;
    }
    return trace::kNoNode;
  }

 private:
  static constexpr int kZoneShift = 32;
  static constexpr int kChunkShift = 22;
  static constexpr int kBucketShift = 9;
  static constexpr uint32_t kChunks = 1 << (kZoneShift - kChunkShift);
  static constexpr uint32_t kBuckets = 1 << (kChunkShift - kBucketShift);
  static constexpr uint32_t kNoBuckets = UINT32_MAX;

  struct Chunk {
    uint32_t first = 0;  // extents [first, last) reach into it
    uint32_t last = 0;
    uint32_t buckets = kNoBuckets;
  };

  size_t chunk_number(uint64_t address) const {
    return size_t{zones_[address >> kZoneShift]} * kChunks + (address >> kChunkShift) % kChunks;
  }
  const uint32_t& first_candidate(uint64_t address) const {
    const Chunk& chunk = chunks_[chunk_number(address)];
    return chunk.buckets == kNoBuckets ? chunk.first : buckets_[chunk.buckets + (address >> kBucketShift) % kBuckets];
  }
  void cut_into_extents(std::span<const trace::Block> blocks);
  void add_chunk(uint64_t base, uint32_t first, uint32_t last);

  std::vector<Extent> extents_;
  std::vector<Nesting> nestings_;
  std::vector<uint16_t> zones_;  // zone 0 of `chunks_` is empty
  std::vector<Chunk> chunks_;
  std::vector<uint32_t> buckets_;  // the first extent that ends after the bucket's start
};

}  // namespace heapscope::objects
