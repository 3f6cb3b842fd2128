#include "record/tables/block_table.h"

#include <algorithm>
#include <vector>

#include "support/error.h"

namespace heapscope::record {

BlockTable::BlockTable()
    : bucket_memory_(MappedMemory::zeroed(sizeof(Bucket))),
      pool_memory_(MappedMemory::zeroed(sizeof(TrackedBlock))),
      free_memory_(MappedMemory::zeroed(sizeof(uint32_t))) {
  make_buckets(8);
}

void BlockTable::make_buckets(int bits) {
  bucket_memory_.extend(sizeof(Bucket) << bits);
  buckets_ = bucket_memory_.as<Bucket>();
  shift_ = 32 - bits;
  // A small table is kept sparse, so that no bucket overflows, and a large one dense for its memory.
  constexpr int kLargeBits = 16;
  limit_ = size_t{bits < kLargeBits ? 3U : 5U} << bits;
  if (limit_ > UINT32_MAX) throw Error("a process has more than {} live blocks", size_);
  pool_memory_.extend(limit_ * sizeof(TrackedBlock));
  pool_ = pool_memory_.as<TrackedBlock>();
  free_memory_.extend((limit_ + kPutsAhead) * sizeof(uint32_t));
  free_indexes_ = free_memory_.as<uint32_t>();
}

// The table doubles in place, since fresh memory costs more than the moves do. Each bucket, the last one first, is
// split into two that are empty by then. Blocks that had overflowed into it wait until all buckets are split.
void BlockTable::grow() {
  size_t index = bucket_memory_.size() / sizeof(Bucket);
  make_buckets(32 - shift_ + 1);
  std::vector<std::pair<uint32_t, uint32_t>> overflowed;
  while (index-- > 0) {
    const Bucket bucket = std::exchange(buckets_[index], {});
    for (unsigned lanes = bucket.used_lanes(); lanes != 0; lanes &= lanes - 1) {
      const uint32_t key = bucket.keys[first_of(lanes)], block = bucket.indexes[first_of(lanes)];
      if ((key >> shift_) / 2 == index) {
        buckets_[key >> shift_].add(key, block);
      } else {
        overflowed.emplace_back(key, block);
      }
    }
  }
  for (const auto& [key, block] : overflowed) pass_full(&buckets_[key >> shift_])->add(key, block);
}

BlockTable BlockTable::copy() const {
  BlockTable twin;
  twin.make_buckets(32 - shift_);
  std::copy_n(buckets_, bucket_memory_.size() / sizeof(Bucket), twin.buckets_);
  std::copy_n(pool_, limit_, twin.pool_);
  std::copy(free_indexes_ + size_, free_indexes_ + limit_, twin.free_indexes_ + size_);
  twin.size_ = size_;
  return twin;
}

}  // namespace heapscope::record
