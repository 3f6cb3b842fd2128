#pragma once

#include <cstdint>

#include "trace/model/ids.h"

namespace heapscope::trace {

// A flag of a Block, beside those of BlockFlag. It was found in the allocator's heap, and not among the events: it has
// no stack and no age, and its size is the usable one.
inline constexpr uint8_t kWalked = 16;

// Such a block's number lies beyond those of all allocations, and only tells it from its neighbours.
inline constexpr BlockNumber kFirstWalkedNumber = BlockNumber{1} << 52;
constexpr BlockNumber number_of_walked(uint64_t address) { return kFirstWalkedNumber + address / 8; }

}  // namespace heapscope::trace
