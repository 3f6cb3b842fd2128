#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <cstdlib>
#include <map>

#include "support/cases.h"
#include "support/catch.h"
#include "support/checks.h"
#include "support/recording.h"

namespace heapscope::test {
namespace {

using Json = nlohmann::json;
using Strengths = std::map<std::string, std::string>;

std::string gnustep_build(const std::string& flags) {
  return fmt::format(
      "gcc -g {} -std=gnu11 -fobjc-exceptions -fconstant-string-class=NSConstantString "
      "-I/usr/include/GNUstep -I/usr/include/$(uname -m)-linux-gnu/GNUstep $SRC -o $OUT -lgnustep-base -lobjc",
      flags);
}

Strengths strengths_of(const Recording& recording, const std::string& type) {
  Strengths strengths;
  const Json layout = recording.ask("layout", {type});
  for (const Json& field : layout["fields"]) strengths[field["name"]] = field["strength"];
  return strengths;
}

TEST_CASE("GNUstep Base and libBlocksRuntime") {
  prepare_objective_c();
  check_cases("objc");
}

TEST_CASE("ARC on ObjFW") {
  prepare_objective_c();
  check_cases("arc");
}

TEST_CASE("ARC's ownership qualifiers are in the layout, and its entry points in the history") {
  prepare_objective_c();
  const Scratch scratch;
  const std::string program =
      compile(scratch, source_path("tests/cases/arc/cycles.m"),
              "clang -g -fobjc-arc -fobjc-runtime=objfw -fblocks -fconstant-string-class=OFConstantString $SRC -o $OUT "
              "$OBJFW_FLAGS -lobjfw -lobjfwrt");
  const Recording recording = record(scratch, {program, "weak-block"}, {"--refcounts"});
  CHECK(strengths_of(recording, "Kiln") == Strengths{{"_isa", "none"},
                                                     {"tray", "strong"},
                                                     {"owner", "weak"},
                                                     {"previous", "unowned"},
                                                     {"onFire", "strong"},
                                                     {"heat", "none"}});
  std::map<std::string, int> balance;
  const Json counts = recording.ask("refcounts");
  for (const Json& row : counts["rows"]) {
    const std::string type = row["type"];
    balance[type.substr(0, type.find(" at "))] += row["retains"].get<int>() - row["releases"].get<int>();
  }
  CHECK(balance["Kiln"] == -2);
  CHECK(balance["block in -[Kiln armWeakly]"] == -1);
}

TEST_CASE("synthesized setters tell owning variables from others") {
  const Scratch scratch;
  const std::string flags = GENERATE("-O0", "-O2 -fstack-protector-strong -fcf-protection");
  const std::string program = compile(scratch, source_path("tests/cases/objc/foundation.m"), gnustep_build(flags));
  CHECK(strengths_of(record(scratch, {program, "counts"}), "Crate") ==
        Strengths{
            {"isa", "none"}, {"contents", "strong"}, {"shelf", "strong"}, {"neighbour", "unowned"}, {"label", "raw"}});
}

TEST_CASE("one screen explains the import's peak") {
  const Scratch scratch;
  const std::string program = compile(scratch, source_path("samples/import.m"), gnustep_build("-O2"));
  const Recording whole = record(scratch, {program}, {"--snapshot", "peak"});
  const Json census = whole.ask("objects");
  const Json records = row_of(census["rows"], "type", "Record");
  const int alive = records["count"];
  CHECK(alive > 80000);
  CHECK(records["count_at_peak"] == 100000);
  CHECK(records["instance_size"] == 32);
  CHECK(records["padding"] == 7);
  CHECK(records["block_bytes"] == alive * 56);
  CHECK(row_of(census["rows"], "type", "NSMutableArray storage")["spare_bytes"] > 0);
  std::map<std::string, int> holders;
  const Json strings = row_of(census["rows"], "type", "NSString");
  for (const Json& holder : strings["holders"]) holders[holder["name"]] = holder["references"];
  CHECK(holders["Record.title"] >= alive - 1);
  CHECK(holders["NSAutoreleasePool storage[*]"] >= alive - 1);
  CHECK(whole.show("objects").output.find("references from Record.title") != std::string::npos);
  CHECK(record(scratch, {program, "batched"}).ask("summary")["peak_bytes"] < 1500000);
}

TEST_CASE("Foundation is hooked when it is loaded later") {
  const Scratch scratch;
  const std::string plugin =
      compile(scratch, source_path("tests/cases/objc/foundation.m"), gnustep_build("-shared -fPIC -Dmain=run"));
  const std::string host = compile(scratch, scratch.write("host.c", R"(
    #include <dlfcn.h>
    int main(int argc, char** argv) {
      return ((int (*)(int, char**))dlsym(dlopen(argv[1], RTLD_LAZY), "run"))(argc - 1, argv + 1);
    })"));
  const Recording recording = record(scratch, {host, plugin, "inline"}, {"--refcounts=Crate"});
  CHECK(recording.ask("leaks")["cycles"].size() == 1);
  CHECK(row_of(recording.ask("refcounts")["rows"], "type", "Crate").is_object());
}

TEST_CASE("plparse runs unchanged and has no cycle") {
  const Scratch scratch;
  const Arguments command{"plparse", scratch.write("list.plist", "{name = heapscope; sizes = (1, 2, {deep = yes;});}")};
  const Recording recording = record(scratch, command, {"--refcounts"});
  CHECK(recording.outcome.status == run(command).status);
  CHECK(recording.ask("leaks")["cycles"].empty());
  CHECK(!recording.ask("refcounts")["rows"].empty());
}

}  // namespace
}  // namespace heapscope::test
