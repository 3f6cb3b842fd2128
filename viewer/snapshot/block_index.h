#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "platform/native/machine.h"
#include "support/range_set.h"
#include "trace/model/snapshot.h"

namespace heapscope::snapshot {

// Finds the block that holds an address, in a few loads. Where blocks nest, the innermost one holds it.
//
//             32 31      22 21      9 8      0
//  |    zone    |  chunk   | bucket  |        |
//
// A zone without blocks has no chunks. A chunk with few extents has few buckets, so that a huge block costs next to
// nothing.
class BlockIndex {
 public:
  static constexpr uint64_t kAddressMask = (1ULL << platform::kAddressBits) - 1;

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

  // One extent for the range, none if it is empty, or several if it is huge.
  static void append_extents(std::vector<Extent>& extents, Range range, trace::NodeId node) {
    for (uint32_t size = 0; range.begin < range.end; range.begin += size) {
      size = std::min<uint64_t>(range.size(), 1ULL << 31);
      extents.push_back({range.begin, size, node});
    }
  }

  std::span<const Extent> extents() const { return {extents_.data(), extents_.size() - 1}; }  // by address
  std::span<const Nesting> nestings() const { return nestings_; }
  std::span<const Extent> extents_from(uint64_t address) const;  // those that end after the address

  // The bits of a word that are an address; those above may be a tag. Programs tag 17 bits, as in a boxed NaN, unless
  // the kernel gives out addresses that need one of them.
  uint64_t address_bits() const { return address_bits_; }

  // These take an address within kAddressMask. A search has three steps, so that many can fetch their memory together.
  bool may_hold(uint64_t address) const { return hashed_chunks_[hash_of_chunk(address)] != 0; }
  const uint32_t& bucket_of(uint64_t address) const {
    const Chunk& chunk = chunks_[chunk_number(address)];
    return buckets_[chunk.first_bucket + (address % kChunkSize >> chunk.bucket_shift)];
  }
  const Extent* first_candidate(uint32_t bucket) const { return extents_.data() + bucket; }
  static const Extent* extent_at(uint64_t address, const Extent* candidate) {
    candidate += candidate->end() <= address;
    while (candidate->end() <= address) ++candidate;
    return address >= candidate->begin ? candidate : nullptr;
  }

  trace::NodeId find(uint64_t address) const {
    const Extent* extent = extent_at(address, first_candidate(bucket_of(address)));
    return extent != nullptr ? extent->node : trace::kNoNode;
  }

 private:
  static constexpr int kZoneShift = 32;
  static constexpr int kChunkShift = 22;
  static constexpr int kFinestBucketShift = 9;
  static constexpr uint64_t kChunkSize = 1 << kChunkShift;
  static constexpr uint32_t kChunks = 1 << (kZoneShift - kChunkShift);

  struct Chunk {
    uint32_t first_bucket = 0;
    uint32_t bucket_shift = kChunkShift;
  };

  static uint16_t hash_of_chunk(uint64_t address) { return (address >> kChunkShift) * 0x9e3779b97f4a7c15 >> 48; }
  size_t chunk_number(uint64_t address) const {
    return size_t{zones_[address >> kZoneShift]} * kChunks + (address >> kChunkShift) % kChunks;
  }
  void cut_into_extents(std::span<const trace::Block> blocks);
  void add_chunk(uint64_t base, uint32_t first, uint32_t last);

  uint64_t address_bits_ = UINT64_MAX >> 17;
  std::vector<Extent> extents_;  // and then one that lies beyond every address
  std::vector<Nesting> nestings_;
  // Refuses almost every word that is no pointer. Zones would not: a heap may share its own with all small numbers.
  std::vector<uint8_t> hashed_chunks_ = std::vector<uint8_t>(1 << 16);
  std::vector<uint16_t> zones_;  // zone 0 of `chunks_` is empty
  std::vector<Chunk> chunks_;
  std::vector<uint32_t> buckets_;  // the first extent that ends after the bucket's start; bucket 0 is empty
};

}  // namespace heapscope::snapshot
