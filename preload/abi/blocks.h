#pragma once

#include <cstdint>

#include "abi/pointers.h"

// What clang emits for blocks, and how libBlocksRuntime and ObjFW count them.
namespace heapscope::protocol::blocks {

// The captures follow it.
template <template <typename> class Pointer>
struct Literal {
  Pointer<void> isa;
  uint32_t flags, reserved;
  Pointer<void> function;
  Pointer<void> descriptor;  // {reserved, size, copy helper, dispose helper}
};

// A __block variable.
template <template <typename> class Pointer>
struct Cell {
  Pointer<void> isa;
  Pointer<Cell> forwarding;
  uint32_t flags, size;
};

// In the flags of both.
inline constexpr uint32_t kCountMask = 0xffff, kHasHelpers = 1 << 25;

// The versions of libBlocksRuntime that have this function count in twos.
inline constexpr char kSignOfCountingInTwos[] = "_Block_tryRetain";

}  // namespace heapscope::protocol::blocks
