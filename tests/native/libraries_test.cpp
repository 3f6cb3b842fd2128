#include <nlohmann/json.hpp>

#include "native/stated_leaks.h"
#include "support/catch.h"
#include "support/tools.h"

namespace heapscope::test {
namespace {

void check_leaking_and_fixed(const Build& build) {
  check_stated_leaks(build, record(build.scratch, {build.program}));
  const Recording fixed = record(build.scratch, {build.program, "fixed"});
  CHECK(fixed.outcome.status == 0);
  CHECK(fixed.ask("leaks")["leaked_count"] == 0);
}

TEST_CASE("Counted pointers, erased values and raw owners are known by their structure, and coroutines by their code") {
  const std::string source = source_path("tests/native/programs/home_made.cpp");
  Build gcc{source, cpp_build(Toolchain::kGcc, "-O2 -g")};
  Build clang{source, cpp_build(Toolchain::kClang, "-O0 -g")};
  compile_side_by_side(gcc, clang);
  for (const Build* build : {&gcc, &clang}) check_leaking_and_fixed(*build);

  for (const char* seed : {"1", "2", "3", "4"}) {
    INFO("seed " << seed);
    const Recording recording = record(gcc.scratch, {gcc.program, "random", seed});
    const nlohmann::json leaks = recording.ask("leaks");
    CHECK(leaks["leaked_count"] == std::stoi(recording.outcome.output));
    CHECK(!leaks["cycles"].empty());
    CHECK(leaks["lost"].empty());
  }
}

TEST_CASE("The elements of Abseil's, Boost's and LLVM's types own, and their spare room does not") {
  Build containers{source_path("tests/native/programs/libraries.cpp"),
                   cpp_build(Toolchain::kGcc, "-g -isystem $(llvm-config --includedir)") +
                       " $(pkg-config --libs absl_flat_hash_map absl_btree) $(llvm-config --ldflags --link-static "
                       "--libs support) -ltinfo"};
  Build handlers{source_path("tests/native/programs/handlers.cpp"), cpp_build(Toolchain::kClang, "-g")};
  compile_side_by_side(containers, handlers);
  for (const Build* build : {&containers, &handlers}) check_leaking_and_fixed(*build);
}

}  // namespace
}  // namespace heapscope::test
