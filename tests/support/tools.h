#pragma once

#include <string>

namespace heapscope::test {

// Names the current test as left out at the end of the ctest run. With CI=true, the test fails instead.
void leave_out_test(const std::string& lacking);

// For tools that the set-up does not install, such as swiftc and rustc: `if (!have_tool("rustc")) return;`
// If the tool is missing, this leaves the test out.
bool have_tool(const std::string& tool);

}  // namespace heapscope::test
