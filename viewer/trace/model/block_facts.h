#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "trace/model/snapshot.h"
#include "trace/model/walked_block.h"

// What can be said of a block's size, age and identity, whether it was recorded or walked.
namespace heapscope::trace {

inline bool is_walked(const Block& block) { return (block.flags & kWalked) != 0; }

// The smallest request that can have given the block. A walked block's size and address show how the allocator rounded.
inline uint64_t least_size(const Block& block) {
  if (!is_walked(block)) return block.size;
  constexpr uint64_t kGrain = 16, kPage = 4096;
  uint64_t step = 0;
  if (block.address % kPage == kGrain && (block.address + block.size + 8) % kPage <= 8 && block.size > kPage / 2) {
    step = kPage + kGrain;  // glibc gave it a mapping of its own
  } else if (block.size % kGrain == 8) {
    step = 2 * kGrain;  // glibc rounds to a grain less its header, and adds one more rather than leave it over
  } else {
    step = std::max(kGrain, std::bit_floor(block.size - 1) / 4);  // jemalloc has four sizes to each doubling
  }
  return block.size - std::min(block.size, step - 1);
}

// Whether this many bytes may be what was asked for. Readers test a type against a block by this rule alone.
inline bool block_fits(const Block& block, uint64_t wanted) {
  return wanted == block.size || (is_walked(block) && wanted < block.size && wanted >= least_size(block));
}

// False if either's age is unknown.
inline bool was_allocated_before(const Block& block, const Block& other) {
  return !is_walked(block) && !is_walked(other) && block.number < other.number;
}

// For blocks of two snapshots. A walked one may also be another that has taken the first one's place.
inline bool may_be_same(const Block& block, const Block& other) {
  return block.address == other.address && block.number == other.number && block.size == other.size &&
         (!is_walked(block) || block.type == other.type || block.type == 0 || other.type == 0);
}

}  // namespace heapscope::trace
