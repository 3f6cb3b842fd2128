#pragma once

#include <cstdint>

#include "trace/model/ids.h"

namespace heapscope::trace {

// The number of a block that is kWalked lies beyond those of all allocations, and only tells it from its neighbours.
inline constexpr BlockNumber kFirstWalkedNumber = BlockNumber{1} << 52;
constexpr BlockNumber number_of_walked(uint64_t address) { return kFirstWalkedNumber + address / 8; }

}  // namespace heapscope::trace
