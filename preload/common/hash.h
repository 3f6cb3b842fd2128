#pragma once

#include <cstdint>

namespace heapscope::protocol {

// Adds a word to a hash. Every bit of either affects the whole result.
[[gnu::always_inline]] inline uint64_t mix(uint64_t hash, uint64_t word) {
  constexpr uint64_t kFactor = 0x9e3779b97f4a7c15;
  // The two halves of one product. GCC would pass a variable of 128 bits through the stack.
  const uint64_t both = hash ^ word;
  return both * kFactor ^ static_cast<uint64_t>(static_cast<__uint128_t>(both) * kFactor >> 64);
}

}  // namespace heapscope::protocol
