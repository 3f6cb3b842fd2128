#include "support/tools.h"

#include <cstdlib>
#include <fstream>
#include <string_view>

#include "support/catch.h"
#include "support/command.h"
#include "support/scratch.h"

namespace heapscope::test {

bool have_tool(const std::string& tool) {
  if (run({"sh", "-c", "command -v \"$0\"", tool}).status == 0) return true;
  const char* ci = std::getenv("CI");
  if (ci != nullptr && std::string_view(ci) == "true") FAIL(tool << " is missing, and CI leaves out no test");

  const std::string line = "Left out, for lack of " + tool + ": " + Catch::getResultCapture().getCurrentTestName();
  WARN(line);
  std::ofstream(build_path("left-out.txt"), std::ios::app) << line + '\n';
  return false;
}

}  // namespace heapscope::test
