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

// Sets the lanes that have a bit in `lanes`, by stores as wide as the loads above.
inline void set_lanes(void* keys, unsigned lanes, uint32_t key) {
  const auto half = [&](int index, __m128i bits) {
    const __m128i is_set = _mm_cmpeq_epi32(_mm_set1_epi32(lanes) & bits, bits);
    __m128i& old = static_cast<__m128i*>(keys)[index];
    old ^= (old ^ _mm_set1_epi32(key)) & is_set;
  };
  half(0, _mm_setr_epi32(1, 2, 4, 8));
  half(1, _mm_setr_epi32(16, 32, 64, 128));
}

}  // namespace heapscope::platform
