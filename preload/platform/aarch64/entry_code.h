#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "protocol/linked_allocator.h"

// The machine code of a patched function and its stub:
//
//   function:  b stub            stub:      ldr x16, hook; br x16
//   rest:      ...               original:  the moved instruction; b rest
//
// No return address ever points into a stub. The jump may replace a landing pad, since a page that has been made
// writable no longer demands those.
namespace heapscope::preload {

using Code = std::span<const uint8_t>;
using NearJump = std::array<uint8_t, 4>;

inline constexpr uintptr_t kNearJumpReach = 128 << 20;
inline constexpr size_t kStubSize = 32;
inline constexpr size_t kOriginalOffset = 16;  // within a stub
inline constexpr size_t kShortestFunction = 4;

// The first instruction of a function, which a near jump displaces; none if it cannot be moved.
Code displaced_by_jump(Code function);

protocol::MovedCode move_code(Code displaced);
void write_stub(uint8_t* stub, const void* hook, const protocol::MovedCode& moved, const uint8_t* entry);
NearJump near_jump(const uint8_t* from, const uint8_t* to);

}  // namespace heapscope::preload
