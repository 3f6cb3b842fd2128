#pragma once

#include <string>
#include <vector>

#include "support/scratch.h"

namespace heapscope::test {

enum class Toolchain { kGcc, kClang, kClangLibcxx };

// A shell line for `compile`.
std::string cpp_build(Toolchain toolchain, const std::string& options);

struct Build {
  std::string source;
  std::string line;
  Scratch scratch;
  std::string program;
};

void compile_side_by_side(Build& first, Build& second);

}  // namespace heapscope::test
