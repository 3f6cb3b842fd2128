#pragma once

#include <arm_neon.h>

#include <cstdint>

// SIMD operations on eight 32-bit keys, which are aligned to 16 bytes.
namespace heapscope::platform {

// A bit for each lane that has this key.
inline unsigned lanes_with(const void* keys, uint32_t key) {
  const auto half = [&](int index) {
    return vmovn_u32(vceqq_u32(vld1q_u32(static_cast<const uint32_t*>(keys) + 4 * index), vdupq_n_u32(key)));
  };
  return vaddvq_u16(vcombine_u16(half(0), half(1)) & uint16x8_t{1, 2, 4, 8, 16, 32, 64, 128});
}

// An exclusive or into one lane, by a store as wide as the loads above.
inline void toggle_lane(void* keys, unsigned lane, uint32_t key) {
  uint32_t* const half = static_cast<uint32_t*>(keys) + lane / 4 * 4;
  const uint32x4_t is_lane = vceqq_u32(vdupq_n_u32(lane % 4), uint32x4_t{0, 1, 2, 3});
  vst1q_u32(half, vld1q_u32(half) ^ (is_lane & vdupq_n_u32(key)));
}

}  // namespace heapscope::platform
