#pragma once

#include <vector>

#include "analysis/stacks/calls.h"
#include "names/allocator_names.h"

namespace heapscope::analysis {

// By FunctionId: whether it only hands out memory. Where its name only hints at that, its place in the stacks decides:
// a wrapper serves many callers, and reaches the allocator only through other wrappers and a runtime. `hints` is by
// FunctionId too. Of `calls`, it needs no more than the frames.
std::vector<bool> find_wrappers(const Calls& calls, const std::vector<names::AllocatorHint>& hints);

}  // namespace heapscope::analysis
