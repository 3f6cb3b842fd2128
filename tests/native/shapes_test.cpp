#include <absl/strings/str_join.h>

#include <nlohmann/json.hpp>
#include <set>

#include "native/builds.h"
#include "native/stated_leaks.h"
#include "support/cases.h"
#include "support/catch.h"
#include "support/checks.h"
#include "support/recording.h"
#include "support/tools.h"

namespace heapscope::test {
namespace {

std::set<std::string> types_in_leaks(const nlohmann::json& leaks) {
  std::set<std::string> types;
  for (const nlohmann::json& cycle : leaks["cycles"]) {
    for (const nlohmann::json& edge : cycle["edges"]) types.insert(edge["from"].get<std::string>());
  }
  for (const nlohmann::json& lost : leaks["lost"]) types.insert("lost " + lost["type"].dump());
  return types;
}

TEST_CASE("C++ cases") { check_cases("cpp"); }
TEST_CASE("Rust cases") { check_cases("rust"); }

TEST_CASE("A cycle is named through every standard way to hold a shared_ptr") {
  const std::string source = source_path("tests/native/programs/shapes.cpp");
  Build gcc{source, cpp_build(Toolchain::kGcc, "-O2 -g")};
  Build libcxx{source, cpp_build(Toolchain::kClangLibcxx, "-O0 -g")};
  compile_side_by_side(gcc, libcxx);
  for (const Build* build : {&gcc, &libcxx}) {
    const Recording recording = record(build->scratch, {build->program});
    check_stated_leaks(*build, recording);
    CHECK(recording.show("leaks").output.find("destroyed Expired") != std::string::npos);

    const nlohmann::json layout = recording.ask("layout", {"Diamond"});
    CHECK(layout["size"] == 104);
    CHECK(layout["fields"].back()["name"] == "top");
    CHECK(layout["fields"].back()["offset"] == 88);

    // Run-time type information and the counts still show cycles, and still no living object.
    output_of({"strip", build->program});
    const std::set<std::string> leaked = types_in_leaks(record(build->scratch, {build->program}).ask("leaks"));
    INFO(absl::StrJoin(leaked, ", "));
    for (const char* type : {"Vector", "Multiset", "Optional", "Capture", "Separate::Part"})
      CHECK(leaked.contains(type));
    CHECK(!leaked.contains("Alive"));
    CHECK(!leaked.contains("lost \"Alive\""));
  }
}

TEST_CASE("A cycle is named through every standard way to hold an Rc") {
  if (!have_tool("rustc")) return;
  const std::string source = source_path("tests/native/programs/shapes.rs");
  Build plain{source, "rustc -g --edition 2021 $SRC -o $OUT"};
  Build optimised{source, "rustc -g -C opt-level=3 -C symbol-mangling-version=v0 --edition 2021 $SRC -o $OUT"};
  compile_side_by_side(plain, optimised);
  for (const Build* build : {&plain, &optimised}) {
    const Recording recording = record(build->scratch, {build->program});
    check_stated_leaks(*build, recording);
    CHECK(recording.ask("why", {"Setting"})["objects"][0]["path"][0]["from"] == "shapes::SETTINGS");
  }
}

void check_both_builds(const std::string& source, const std::string& one_line, const std::string& other_line) {
  Build one{source_path(source), one_line}, other{source_path(source), other_line};
  compile_side_by_side(one, other);
  for (const Build* build : {&one, &other}) check_stated_leaks(*build, record(build->scratch, {build->program}));
}

TEST_CASE("Cycles are named with checked containers after dwz, and with simple names in a package") {
  check_both_builds(
      "tests/native/programs/holders.cpp",
      cpp_build(Toolchain::kGcc, "-g -D_GLIBCXX_DEBUG") + " && cp $OUT twin && dwz -5 -m shared -M shared $OUT twin",
      "clang++ -std=c++20 -g -gsplit-dwarf -gsimple-template-names -c $SRC -o unit.o && "
      "clang++ unit.o -o $OUT && llvm-dwp unit.dwo -o $OUT.dwp && rm unit.dwo");
}

TEST_CASE("A container with an unknown layout gets a note, and nothing in it is lost") {
  const Scratch scratch;
  const std::string source = scratch.write("kept.cpp", R"(
    #include <vector>
    std::vector<int*>* kept = new std::vector<int*>{new int, new int};
    std::vector<bool>* bits = new std::vector<bool>(100);
    int main() {})");
  for (const bool is_renamed : {false, true}) {
    const std::string build = cpp_build(Toolchain::kGcc, is_renamed ? "-g -D_M_start=_M_renamed" : "-g");
    const Recording recording = record(scratch, {compile(scratch, source, build)});
    CHECK(contains(recording.ask("summary").dump(), "std::vector has a layout") == is_renamed);
    CHECK(recording.ask("leaks")["leaked_count"] == 0);
  }
}

TEST_CASE("Rust's cycles are named with packed debug information, and after dwz") {
  if (!have_tool("rustc")) return;
  check_both_builds("tests/native/programs/holders.rs",
                    "rustc -g -C split-debuginfo=packed --edition 2021 $SRC -o $OUT",
                    "rustc -g --edition 2021 $SRC -o $OUT && cp $OUT twin && dwz -m shared -M shared $OUT twin");
}

}  // namespace
}  // namespace heapscope::test
