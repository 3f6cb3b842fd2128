#include "support/tools.h"

#include <cstdlib>
#include <fstream>
#include <string_view>

#include "support/catch.h"
#include "support/command.h"
#include "support/scratch.h"

namespace heapscope::test {

void leave_out_test(const std::string& lacking) {
  const char* ci = std::getenv("CI");
  if (ci != nullptr && std::string_view(ci) == "true") FAIL("CI may leave out no test, but lacks " << lacking);

  const std::string line = "Left out, for lack of " + lacking + ": " + Catch::getResultCapture().getCurrentTestName();
  WARN(line);
  std::ofstream(build_path("left-out.txt"), std::ios::app) << line + '\n';
}

bool have_tool(const std::string& tool) {
  if (run({"sh", "-c", "command -v \"$0\"", tool}).status == 0) return true;
  leave_out_test(tool);
  return false;
}

}  // namespace heapscope::test
