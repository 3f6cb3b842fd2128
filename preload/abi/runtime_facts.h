#pragma once

#include <cstdint>

namespace heapscope::protocol {

// A Fact of Objective-C: the class in `subject` has a -retain of its own, which need not count.
inline constexpr uint32_t kOverridesRetain = 1;

// The handle of every __block variable. That of a block is its function.
inline constexpr uint64_t kBlockVariableHandle = 1;

// A block's type is first named by this and the frame of its function, in hexadecimal.
inline constexpr char kUnnamedBlockPrefix[] = "block #";

}  // namespace heapscope::protocol
