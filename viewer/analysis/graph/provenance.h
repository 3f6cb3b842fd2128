#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "analysis/events/test_finder.h"

namespace heapscope::analysis {

struct TestShare {
  Test test;
  uint64_t count = 0;  // of cycles, structures or objects
};

// Who allocated a finding, in the order in which findings are shown.
enum class Allocator : uint8_t { kProgram, kInstalledProgram, kLibrary };

// Where a finding comes from. Grouping sets `test`, and policy/triage.h the rest.
struct Provenance {
  Test test;                     // until groups are merged, each has one
  std::vector<TestShare> tests;  // the largest first
  Allocator allocator = Allocator::kProgram;
  trace::ModuleId library = 0;  // for Allocator::kLibrary
  std::string_view known;       // why it is harmless, if it is on the list of known findings
  uint64_t variants = 1;        // the kinds of ring, or the stacks, that were merged into it
};

}  // namespace heapscope::analysis
