#pragma once

#include <cstdint>
#include <string_view>

#include "trace/reader.h"

namespace heapscope::analysis {

struct Amount {
  uint64_t count = 0;
  uint64_t bytes = 0;

  Amount& operator+=(const Amount& other) { return *this = {count + other.count, bytes + other.bytes}; }
  Amount& operator-=(const Amount& other) { return *this = {count - other.count, bytes - other.bytes}; }
  friend Amount operator+(Amount left, const Amount& right) { return left += right; }
  friend Amount operator-(Amount left, const Amount& right) { return left -= right; }
  bool operator==(const Amount&) const = default;
};

// What an allocation or a free adds to the live blocks, and to the allocated ones. Arithmetic stands in for a branch on
// the kind, which follows no pattern that a processor predicts.
inline Amount change_by(trace::EventKind kind, const Amount& amount) {
  const uint64_t frees = -static_cast<uint64_t>(kind == trace::EventKind::kFree);
  return {(amount.count ^ frees) - frees, (amount.bytes ^ frees) - frees};
}
inline Amount allocated_by(trace::EventKind kind, const Amount& amount) {
  const uint64_t frees = -static_cast<uint64_t>(kind == trace::EventKind::kFree);
  return {amount.count & ~frees, amount.bytes & ~frees};
}

[[gnu::const]] Amount estimate(uint64_t sample_bytes, uint64_t size, trace::BlockNumber block);

// What one recorded block stands for: itself, or in a sampled trace an unbiased estimate of the blocks like it.
// It is the same at the block's allocation and at its free.
inline Amount weigh(uint64_t sample_bytes, uint64_t size, trace::BlockNumber block) {
  return sample_bytes == 0 ? Amount{1, size} : estimate(sample_bytes, size, block);
}

// Throws Error for a sampled trace. `task` begins the message: "finding leaks".
void require_every_block(const trace::Reader& reader, std::string_view task);

}  // namespace heapscope::analysis
