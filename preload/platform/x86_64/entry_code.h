#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "protocol/linked_allocator.h"

// The machine code of a patched function and its stub:
//
//   function:  [endbr64]  jmp stub            stub:      jmp *hook
//   rest:      ...                            original:  endbr64; the moved instructions; jmp rest
//
// No return address ever points into a stub.
namespace heapscope::preload {

using Code = std::span<const uint8_t>;
inline constexpr size_t kNearJumpSize = 5;
using NearJump = std::array<uint8_t, kNearJumpSize>;

inline constexpr uintptr_t kNearJumpReach = INT32_MAX;
inline constexpr size_t kStubSize = 64;
inline constexpr size_t kOriginalOffset = 16;  // within a stub
inline constexpr size_t kShortestFunction = 32;

// The first instructions of a function, which a near jump displaces; none if they cannot be moved.
Code displaced_by_jump(Code function);
protocol::MovedCode move_code(Code displaced);

void write_stub(uint8_t* stub, const void* hook, const protocol::MovedCode& moved, const uint8_t* entry);
NearJump near_jump(const uint8_t* from, const uint8_t* to);

}  // namespace heapscope::preload
