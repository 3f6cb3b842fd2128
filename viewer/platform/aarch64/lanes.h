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

// Sets the lanes that have a bit in `lanes`, by stores as wide as the loads above.
inline void set_lanes(void* keys, unsigned lanes, uint32_t key) {
  const auto half = [&](int index, uint32x4_t bits) {
    uint32_t* const old = static_cast<uint32_t*>(keys) + 4 * index;
    vst1q_u32(old, vbslq_u32(vtstq_u32(vdupq_n_u32(lanes), bits), vdupq_n_u32(key), vld1q_u32(old)));
  };
  half(0, uint32x4_t{1, 2, 4, 8});
  half(1, uint32x4_t{16, 32, 64, 128});
}

}  // namespace heapscope::platform
