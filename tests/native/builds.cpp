#include "native/builds.h"

#include <future>

#include "support/recording.h"

namespace heapscope::test {

std::string cpp_build(Toolchain toolchain, const std::string& options) {
  std::string line = toolchain == Toolchain::kGcc ? "g++ " : "clang++ ";
  if (toolchain == Toolchain::kClangLibcxx) {
    line += output_of({source_path("tests/native/unpack-libcxx"), build_path("libcxx")});
    line.back() = ' ';
  }
  return line + options + " -std=c++20 -pthread $SRC -o $OUT";
}

void compile_side_by_side(Build& first, Build& second) {
  auto build = [](Build& one) { one.program = compile(one.scratch, one.source, one.line); };
  std::future<void> other = std::async(std::launch::async, build, std::ref(second));
  build(first);
  other.get();
}

}  // namespace heapscope::test
