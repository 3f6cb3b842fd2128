#pragma once

#include <string>

namespace heapscope::test {

// For tools that the set-up does not install, such as swiftc and rustc: `if (!have_tool("rustc")) return;`
// If it is missing, the current test is named as left out at the end of the ctest run. With CI=true, the test fails.
bool have_tool(const std::string& tool);

}  // namespace heapscope::test
