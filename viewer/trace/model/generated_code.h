#pragma once

#include <string_view>

namespace heapscope::trace {

// The path of the module that stands for the code that one process made as it ran. Its offsets are plain addresses.
inline constexpr std::string_view kGeneratedCode = "[generated code]";

// The path of the module that stands for all code that an interpreter runs. Its offsets are lines.
inline constexpr std::string_view kInterpretedCode = "[Python]";

}  // namespace heapscope::trace
