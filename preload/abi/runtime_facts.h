#pragma once

#include <cstdint>

namespace heapscope::protocol {

// A Fact of Objective-C: the class in `subject` has a -retain of its own, which need not count.
inline constexpr uint32_t kOverridesRetain = 1;

// The handle of every __block variable. That of a block is its function.
inline constexpr uint64_t kBlockVariableHandle = 1;

// What the type of a block is called until the recorder has looked its function up.
inline constexpr char kUnnamedBlock[] = "block";

}  // namespace heapscope::protocol
