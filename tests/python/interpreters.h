#pragma once

#include <string>
#include <vector>

#include "abi/python.h"
#include "support/scratch.h"
#include "support/tools.h"

namespace heapscope::test {

inline const std::string kSystemPython = "/usr/bin/python3";

// .setup/get-pythons installs conda-forge's build of each version there.
inline std::string conda_python(int minor) { return build_path("python/3." + std::to_string(minor) + "/bin/python3"); }

// The system's, and one of each version that is read.
inline std::vector<std::string> all_pythons() {
  std::vector<std::string> pythons = {kSystemPython};
  if (!have_tool("micromamba")) return pythons;
  for (const auto& layout : protocol::python::kLayouts) pythons.push_back(conda_python(layout.minor));
  return pythons;
}

inline std::string python_program(const std::string& name) { return source_path("tests/python/programs/" + name); }

}  // namespace heapscope::test
