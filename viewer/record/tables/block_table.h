#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "platform/native/lanes.h"
#include "record/tables/tracked_block.h"
#include "support/mapped_memory.h"

namespace heapscope::record {

// Live blocks by address. Not a library's hash map, because the recorder's pace depends on one cache line for each
// look-up, fetched ahead of time, on no branch that depends on where a block lies in it, and on churn leaving no
// tombstones. The blocks themselves lie in a pool, where one that was just freed is reused first.
// Address 0 cannot be stored.
class BlockTable {
  struct Bucket;

 public:
  BlockTable();
  BlockTable copy() const;

  // For a loop that does not change the table. Unless it is inlined early, GCC drops a call that only prefetches.
  struct Prefetcher {
    const Bucket* buckets;
    int shift;
    [[gnu::always_inline]] void prefetch(uint64_t address) const {
      __builtin_prefetch(&buckets[key_of(address) >> shift], 1);
    }
  };
  Prefetcher prefetcher() const { return {buckets_, shift_}; }

  // The second step, once the bucket has arrived. In a small table it is not worth its cost.
  bool is_large() const { return size_ > 1 << 13; }
  [[gnu::always_inline]] void prefetch_block(uint64_t address) const {
    const uint32_t key = key_of(address);
    const Bucket& bucket = buckets_[key >> shift_];
    __builtin_prefetch(pool_ + bucket.indexes[std::countr_zero(bucket.lanes_with(key) | 1U << (kLanes - 1))], 1);
  }

  // Valid until the next `put`.
  TrackedBlock* find(uint64_t address) {
    const Place place = search(address);
    return place.bucket != nullptr ? &block_at(place) : nullptr;
  }

  // `displace` is called with the block that had this address, if any.
  template <typename Displace>
  [[gnu::always_inline]] void put(const TrackedBlock& block, Displace displace) {
    const uint32_t key = key_of(block.address());
    Bucket* bucket = &buckets_[key >> shift_];
    if (bucket->lanes_with(key) != 0 || !bucket->is_roomy()) [[unlikely]] {
      if (TrackedBlock* same = find(block.address())) return displace(std::exchange(*same, block));
      bucket = pass_full(bucket);
    }
    const size_t size = size_++;
    const uint32_t index = free_index(size);
    __builtin_prefetch(pool_ + free_index(size + kPutsAhead), 1);
    pool_[index] = block;
    bucket->add(key, index);
    if (size + 1 == limit_) [[unlikely]]
      grow();
  }
  void put(const TrackedBlock& block) {
    put(block, [](const TrackedBlock& /*displaced*/) {});
  }

  [[gnu::always_inline]] TrackedBlock take(uint64_t address) {
    const uint32_t key = key_of(address);
    Bucket* const home = &buckets_[key >> shift_];
    const unsigned lanes = home->lanes_with(key);
    Place place = {home, first_of(lanes)};
    if (lanes == 0 || block_at(place).address() != address) [[unlikely]] {
      place = search(address);
      if (place.bucket == nullptr) return {};
      for (Bucket* passed = home; passed != place.bucket; passed = after(passed)) passed->state -= kOneOverflow;
    }
    const uint32_t index = place.bucket->indexes[place.lane];
    TrackedBlock& entry = pool_[index];
    const TrackedBlock taken = entry;
    entry.forget();
    place.bucket->state ^= 1U << place.lane;
    --size_;
    free_indexes_[size_] = index ^ size_;
    return taken;
  }

  size_t size() const { return size_; }

  // A block keeps its index for as long as it is in the table.
  uint32_t index_of(const TrackedBlock& block) const { return &block - pool_; }
  const TrackedBlock& operator[](uint32_t index) const { return pool_[index]; }

  template <typename Test>
  bool any_of(Test test) const {
    size_t left = size_;
    for (const TrackedBlock* block = pool_; left != 0; ++block) {
      if (*block && test(*block)) return true;
      left -= bool(*block);
    }
    return false;
  }

  template <typename Visit>
  void for_each(Visit visit) const {
    any_of([&](const TrackedBlock& block) { return visit(block), false; });
  }

 private:
  static constexpr unsigned kLanes = 7, kOneOverflow = 1 << kLanes, kAllLanes = kOneOverflow - 1;
  static constexpr size_t kPutsAhead = 8;  // how early a free entry of the pool is fetched into the cache

  struct alignas(64) Bucket {
    uint32_t keys[kLanes + 1];
    uint32_t indexes[kLanes];
    // A bit for each lane that is in use. Above them, how many blocks found the bucket full, and lie in later ones.
    uint32_t state;

    unsigned used_lanes() const { return state & kAllLanes; }
    unsigned lanes_with(uint32_t key) const { return platform::lanes_with(keys, key) & used_lanes(); }
    bool has_overflowed() const { return state >= kOneOverflow; }
    bool is_roomy() const { return state < kAllLanes; }  // neither full nor overflowed

    // A block is often freed at once, and a load as wide as that of a search would have to wait for a narrower store.
    void add(uint32_t key, uint32_t index) {
      const unsigned lane_bit = ~state & (state + 1);
      state |= lane_bit;
      indexes[first_of(lane_bit)] = index;
      platform::set_lanes(keys, lane_bit, key);
    }
  };

  struct Place {
    Bucket* bucket;
    unsigned lane;
  };

  // Its high bits choose the bucket.
  static uint32_t key_of(uint64_t address) { return address * 0x9e3779b97f4a7c15 >> 32; }

  static unsigned first_of(unsigned lanes) { return std::countr_zero(lanes); }
  uint32_t free_index(size_t position) const { return free_indexes_[position] ^ position; }
  Bucket* after(Bucket* bucket) const { return buckets_ + ((bucket - buckets_ + 1) & (UINT32_MAX >> shift_)); }
  TrackedBlock& block_at(Place place) const { return pool_[place.bucket->indexes[place.lane]]; }

  Place search(uint64_t address) const {
    const uint32_t key = key_of(address);
    Bucket* const home = &buckets_[key >> shift_];
    Bucket* bucket = home;
    do {
      for (unsigned lanes = bucket->lanes_with(key); lanes != 0; lanes &= lanes - 1) {
        const Place place = {bucket, first_of(lanes)};
        if (block_at(place).address() == address) [[likely]]
          return place;
      }
    } while (bucket->has_overflowed() && (bucket = after(bucket)) != home);
    return {};
  }

  // The first bucket from this one on that has room, for a block that is about to be put there.
  Bucket* pass_full(Bucket* bucket) {
    for (; bucket->used_lanes() == kAllLanes; bucket = after(bucket)) bucket->state += kOneOverflow;
    return bucket;
  }

  void make_buckets(int bits);
  void grow();

  MappedMemory bucket_memory_, pool_memory_, free_memory_;
  Bucket* buckets_ = nullptr;
  TrackedBlock* pool_ = nullptr;
  // From position `size_` on, a stack of the pool's free entries. Each is stored XOR its position, so that zeros list
  // the unused ones in order. A list through the entries themselves would make each `put` wait for a cache miss.
  uint32_t* free_indexes_ = nullptr;
  int shift_ = 0;
  size_t size_ = 0;
  size_t limit_ = 0;  // the pool has this many entries
};

}  // namespace heapscope::record
