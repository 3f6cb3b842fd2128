#pragma once

#include <string_view>

#include "analysis/stacks/calls.h"

namespace heapscope::analysis {

// The innermost call outside the runtimes or, if the stack has none, outside the C library.
const Call& allocating_call(const Calls& calls, trace::StackId stack);

// Why the leak of such a block is harmless and beyond the reach of the program's authors; empty for all others.
std::string_view known_reason(const Calls& calls, trace::StackId stack, trace::TypeId type);

}  // namespace heapscope::analysis
