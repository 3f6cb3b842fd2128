#pragma once

#include <cstdint>

#include "trace/model/ids.h"

namespace heapscope::trace {

// A walked block is one that a walk of the allocator's heap found, and that no event reported. Its number lies beyond
// those of all allocations, and only distinguishes it from its neighbours.
inline constexpr BlockNumber kFirstWalkedNumber = BlockNumber{1} << 52;
constexpr BlockNumber number_of_walked(uint64_t address) { return kFirstWalkedNumber + address / 8; }

}  // namespace heapscope::trace
