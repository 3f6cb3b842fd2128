#pragma once

#include <emmintrin.h>

#include <cstdint>

// SIMD operations on eight 32-bit keys, which are aligned to 16 bytes.
namespace heapscope::platform {

// A bit for each lane that has this key.
inline unsigned lanes_with(const void* keys, uint32_t key) {
  const auto half = [&](int index) {
    const __m128i equal = _mm_cmpeq_epi32(static_cast<const __m128i*>(keys)[index], _mm_set1_epi32(key));
    return _mm_movemask_ps(_mm_castsi128_ps(equal));
  };
  return half(0) | half(1) << 4;
}

// An exclusive or into one lane, by a store as wide as the loads above.
inline void toggle_lane(void* keys, unsigned lane, uint32_t key) {
  const __m128i is_lane = _mm_cmpeq_epi32(_mm_set1_epi32(lane % 4), _mm_setr_epi32(0, 1, 2, 3));
  static_cast<__m128i*>(keys)[lane / 4] ^= is_lane & _mm_set1_epi32(key);
}

}  // namespace heapscope::platform
