#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "record/tables/tracked_block.h"
#include "support/mapped_memory.h"

namespace heapscope::record {

// Live blocks by address: a hash table with chains, so sparse that nearly all have one block or none. It is not a
// library's, because the recorder's pace depends on two things. Blocks that are neighbours in the heap are neighbours
// here, so it misses the cache no more than the program did. And what a look-up needs can be fetched ahead of time.
// The blocks lie in a pool, where the entry that was just freed is reused first. Address 0 cannot be stored.
class BlockTable {
  // The index of a chain's first block, with kHasMore if others follow. Index 0 is never a block.
  using Chain = uint32_t;

 public:
  BlockTable();
  BlockTable copy() const;

  // It is copied out of the table for a loop that does not change that.
  struct Chains {
    Chain* first;
    uint32_t mask;
    int bits;

    // Within 64 MB, this counts steps of 16 bytes modulo a number that is one less than a power of two. So blocks of
    // different steps do not collide while the heap is smaller than the table covers, nor for being aligned alike.
    [[gnu::always_inline]] Chain& of(uint64_t address) const {
      const uint64_t step = address >> 4;
      return first[(step + (step >> bits) + (address >> 26) * 0x9e3779b1) & mask];
    }
  };

  // Two steps, some time apart, fetch what a look-up needs. In a small table, the second is not worth its cost. Unless
  // it is inlined early, GCC drops a call that only prefetches.
  Chains chains() const { return chains_; }
  bool is_large() const { return size_ > 1 << 13; }
  [[gnu::always_inline]] void prefetch_block(uint64_t address) const {
    __builtin_prefetch(pool_ + index_in(chains_.of(address)), 1);
  }

  // Valid until the next `put`.
  TrackedBlock* find(uint64_t address) {
    for (Chain chain = chains_.of(address); chain != 0; chain = rest_of(chain)) {
      if (pool_[index_in(chain)].address() == address) return &pool_[index_in(chain)];
    }
    return nullptr;
  }

  // `displace` is called with the block that had this address, if any.
  template <typename Displace>
  [[gnu::always_inline]] void put(const TrackedBlock& block, Displace displace) {
    Chain& chain = chains_.of(block.address());
    if (chain != 0) [[unlikely]] {
      if (TrackedBlock* same = find(block.address())) return displace(std::exchange(*same, block));
    }
    const size_t size = ++size_;
    const uint32_t index = free_index(size);
    __builtin_prefetch(pool_ + free_index(size + kPutsAhead), 1);
    pool_[index] = block;
    prepend(chain, index);
    if (size + 1 == limit_) [[unlikely]]
      grow();
  }
  void put(const TrackedBlock& block) {
    put(block, [](const TrackedBlock& /*displaced*/) {});
  }

  [[gnu::always_inline]] TrackedBlock take(uint64_t address) {
    Chain& chain = chains_.of(address);
    uint32_t index = index_in(chain);
    if (pool_[index].address() == address) [[likely]] {
      chain = rest_of(chain);
    } else {
      index = unlink_later(chain, address);
    }
    if (index == 0) [[unlikely]]
      return {};
    const TrackedBlock taken = pool_[index];
    pool_[index].forget();
    const size_t size = size_--;
    free_indexes_[size] = index ^ size;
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
  static constexpr Chain kHasMore = 1U << 31;
  static constexpr size_t kPutsAhead = 8;  // how early a free entry of the pool is fetched into the cache

  static uint32_t index_in(Chain chain) { return chain & ~kHasMore; }
  uint32_t free_index(size_t position) const { return free_indexes_[position] ^ position; }

  Chain rest_of(Chain chain) const { return chain >= kHasMore ? rests_[index_in(chain)] : 0; }
  void prepend(Chain& chain, uint32_t index) {
    if (chain != 0) rests_[index] = chain;
    chain = chain != 0 ? index | kHasMore : index;
  }

  uint32_t unlink_later(Chain& chain, uint64_t address);
  void make_room(size_t limit);
  void link_all();
  void grow();

  MappedMemory chain_memory_, rest_memory_, pool_memory_, free_memory_;
  Chains chains_ = {};
  Chain* rests_ = nullptr;  // by the index of a block that others follow
  TrackedBlock* pool_ = nullptr;
  // After position `size_`, a stack of the pool's free entries. Each is stored XOR its position, so that zeros list
  // the unused ones in order. A list through the entries themselves would make each `put` wait for a cache miss.
  uint32_t* free_indexes_ = nullptr;
  size_t size_ = 0;
  size_t limit_ = 0;  // the pool has this many entries
};

}  // namespace heapscope::record
