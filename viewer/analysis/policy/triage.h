#pragma once

#include <string>
#include <utility>
#include <vector>

#include "analysis/policy/suppressions.h"

// From groups of leaked blocks to the findings that a user is shown.
namespace heapscope::analysis {

// Takes out what is suppressed or known to be harmless, and notes who allocated each of the rest.
void sift(const Calls& calls, Suppressions& suppressions, Leaks& leaks);

// After `sift`: merges the groups that one fix would end, and puts the program's own first.
void merge_and_rank(const Calls& calls, Leaks& leaks);

inline void triage(const Calls& calls, Suppressions& suppressions, Leaks& leaks) {
  sift(calls, suppressions, leaks);
  merge_and_rank(calls, leaks);
}

// After `sift`: the findings of each test, merged and ranked. Those of no test are under the empty Test, which is
// first.
std::vector<std::pair<Test, Leaks>> split_by_test(const Calls& calls, const Leaks& leaks);

// A key that is equal for cycles that one fix would end.
std::string fix_of(const CycleGroup& cycle);

// Makes one entry of those for the same test, and puts the largest first.
void sum_by_test(std::vector<TestShare>& tests);

}  // namespace heapscope::analysis
