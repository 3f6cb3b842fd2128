#pragma once

#include <string>

namespace heapscope::test {

// Builds, records and checks each program in tests/cases/KIND whose name ends in `suffix`, two builds at a time.
// Every check is one assertion of the calling test. tests/cases/README.md explains the header lines.
// With HEAPSCOPE_CASE=TEXT in the environment, only the programs with TEXT in their name run.
void check_cases(const std::string& kind, const std::string& suffix = "");

}  // namespace heapscope::test
