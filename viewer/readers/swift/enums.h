#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "readers/swift/layouts.h"

// Where an enum keeps its case.
namespace heapscope::readers::swift {

// Completes the layout of an enum whose members are set. `spare_bits` are those that no payload uses, ascending.
void place_tag(ValueLayout& layout, uint32_t empty_cases, std::vector<uint32_t> spare_bits);

// The case that a value of an enum is, or null if that has no payload. It clears the tag out of the payload.
const Member* take_payload(const ValueLayout& layout, std::span<uint8_t> value);

}  // namespace heapscope::readers::swift
