#pragma once

#include <cstdint>

#include "trace/model/ids.h"

namespace heapscope::trace {

struct Amount {
  uint64_t count = 0;
  uint64_t bytes = 0;

  Amount& operator+=(const Amount& other) { return *this = {count + other.count, bytes + other.bytes}; }
  Amount& operator-=(const Amount& other) { return *this = {count - other.count, bytes - other.bytes}; }
  friend Amount operator+(Amount left, const Amount& right) { return left += right; }
  friend Amount operator-(Amount left, const Amount& right) { return left -= right; }
  bool operator==(const Amount&) const = default;
};

[[gnu::const]] Amount estimate(uint64_t sample_bytes, uint64_t size, BlockNumber block);

// What one recorded block stands for: itself, or in a sampled trace an unbiased estimate of the blocks like it.
// It is the same at the block's allocation and at its free.
inline Amount weigh(uint64_t sample_bytes, uint64_t size, BlockNumber block) {
  return sample_bytes == 0 ? Amount{1, size} : estimate(sample_bytes, size, block);
}

}  // namespace heapscope::trace
