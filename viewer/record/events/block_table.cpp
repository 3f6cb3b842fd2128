#include "record/events/block_table.h"

#include <algorithm>
#include <span>

#include "support/error.h"

namespace heapscope::record {

BlockTable::BlockTable() : pool_memory_(Mapping::zeroed(1024 * sizeof(LiveBlock))) {
  make_buckets(8);
  extend_pool();
}

void BlockTable::make_buckets(int bits) {
  bucket_memory_ = Mapping::zeroed(sizeof(Bucket) << bits);
  buckets_ = bucket_memory_.as<Bucket>();
  shift_ = 32 - bits;
  // A small table is kept sparse, so that no bucket overflows, and a large one dense for its memory.
  constexpr int kLargeBits = 16;
  limit_ = size_t{bits < kLargeBits ? 3U : 5U} << bits;
}

void BlockTable::grow() {
  const Mapping old = std::move(bucket_memory_);
  make_buckets(32 - shift_ + 1);
  for (const Bucket& bucket : std::span(old.as<Bucket>(), old.size() / sizeof(Bucket))) {
    for (unsigned lane = 0; lane < kLanes; ++lane) {
      if (bucket.keys[lane] != 0) insert(bucket.keys[lane], bucket.indexes[lane]);
    }
  }
}

void BlockTable::extend_pool() {
  if (pool_end_ > INT32_MAX) throw Error("a process has more than {} live blocks", INT32_MAX);
  pool_memory_.extend(2 * pool_memory_.size());
  pool_ = pool_memory_.as<LiveBlock>();
  pool_end_ = pool_memory_.size() / sizeof(LiveBlock);
}

BlockTable BlockTable::copy() const {
  BlockTable twin;
  twin.make_buckets(32 - shift_);
  twin.pool_memory_ = Mapping::zeroed(pool_memory_.size());
  twin.pool_ = twin.pool_memory_.as<LiveBlock>();
  std::copy_n(buckets_, bucket_memory_.size() / sizeof(Bucket), twin.buckets_);
  std::copy_n(pool_, pool_end_, twin.pool_);
  twin.first_free_ = first_free_;
  twin.pool_end_ = pool_end_;
  twin.size_ = size_;
  return twin;
}

}  // namespace heapscope::record
