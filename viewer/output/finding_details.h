#pragma once

#include <cstddef>
#include <string>

#include "analysis/graph/leaks.h"
#include "analysis/stacks/calls.h"

namespace heapscope::output {

struct Detail {
  size_t stack_depth = 0;
  size_t tests = 0;  // how many are named
};

// One finding in full, as whole lines: what leaked, the way to end it, its stack and its tests.
std::string finding_text(const analysis::Calls& calls, const analysis::CycleGroup& cycle, const Detail& detail);
std::string finding_text(const analysis::Calls& calls, const analysis::LostGroup& lost, const Detail& detail);
std::string finding_text(const analysis::Calls& calls, const analysis::OverdueGroup& group, const Detail& detail);

}  // namespace heapscope::output
