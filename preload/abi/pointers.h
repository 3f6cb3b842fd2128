#pragma once

#include <cstdint>

// A runtime's structure is declared once, with a parameter for what a pointer is. The library follows pointers in its
// own process. To the recorder they are addresses in another, which must never be followed directly.
namespace heapscope::protocol {

template <typename Target>
using Local = Target*;

template <typename Target>
using Remote = uint64_t;

}  // namespace heapscope::protocol
