#include <nlohmann/json.hpp>

#include "support/catch.h"
#include "support/checks.h"
#include "support/recording.h"
#include "support/tools.h"

namespace heapscope::test {
namespace {

Recording record_windows(const std::string& holder, const Arguments& options = {}) {
  static const Scratch scratch;
  static const std::string program =
      compile(scratch, source_path("tests/hints/programs/windows.cpp"), "c++ -std=c++20 -O1 -g $SRC -o $OUT");
  return record(scratch, {program, holder}, options);
}

void check_screens(const Scratch& scratch, const std::string& program) {
  CHECK(run({program}).status == 0);
  const nlohmann::json overdue = record(scratch, {program}).ask("leaks")["overdue"];
  REQUIRE(overdue.size() == 1);
  CHECK(overdue[0]["count"] == 3);
  CHECK(overdue[0]["bytes"] > 12'000);
  check_says(overdue[0]["type"], "Screen");
  check_says(overdue[0]["path"].dump(), "handlers");
  CHECK(record(scratch, {program, "fixed"}).ask("leaks")["leaked_count"] == 0);
}

TEST_CASE("an object that should be gone is a finding, with its holder and what it holds") {
  const Recording recording = record_windows(GENERATE("listener", "listener-until-the-end", "listener-and-child"));
  check_says(recording.outcome.error, "3 objects that should have been freed");
  const nlohmann::json leaks = recording.ask("leaks");
  REQUIRE(leaks["overdue"].size() == 1);
  const nlohmann::json& found = leaks["overdue"][0];
  CHECK(found["type"] == "Window");
  CHECK(found["count"] == 3);
  CHECK(found["blocks"] == 6);
  CHECK(found["bytes"] == leaks["leaked_bytes"]);
  CHECK(found["path"][0]["from"] == "app");
  check_says(found["expectation"].dump(), "close_window");

  const Outcome text = recording.show("leaks"), check = recording.show("check");
  CHECK(text.status == 1);
  check_says(text.output, "app -> App.listeners[0] -> Window");
  CHECK(check.status == 1);
  check_says(check.output, "App.listeners[0]");
  CHECK(recording.show("check", {"--baseline", recording.trace}).status == 0);
  const Scratch scratch;
  CHECK(recording.show("check", {"--suppressions", scratch.write("list", "type:Window\n")}).status == 0);
}

TEST_CASE("an overdue object is no longer counted as reachable") {
  const Recording recording = record_windows("listener");
  const nlohmann::json leaks = recording.ask("leaks");
  CHECK(leaks["leaked_bytes"].get<int>() + leaks["reachable_bytes"].get<int>() ==
        recording.ask("summary")["persistent_bytes"]);
}

TEST_CASE("an object that went in time is no finding") {
  const Recording recording =
      record_windows(GENERATE("nothing", "watcher", "listener-for-a-moment"), {"--snapshot", "peak"});
  CHECK(recording.ask("leaks")["leaked_count"] == 0);
}

TEST_CASE("an overdue object in a cycle is reported once, as the cycle") {
  const nlohmann::json leaks = record_windows("itself").ask("leaks");
  CHECK(leaks["overdue"].empty());
  CHECK(leaks["cycles"].at(0)["count"] == 3);
}

TEST_CASE("a sampled trace says that it cannot tell") {
  const Recording recording = record_windows("nothing", {"--sample", "1MB", "--snapshot", "exit"});
  CHECK(recording.ask("leaks")["overdue"].empty());
  check_says(recording.outcome.error, "not checked under --sample");
}

TEST_CASE("Swift can expect an object to be freed") {
  if (!have_tool("swiftc")) return;
  const Scratch scratch;
  check_screens(
      scratch, compile(scratch, source_path("tests/hints/programs/screens.swift"),
                       "swiftc -g -O -swift-version 6 $SRC -o $OUT " + source_path("preload/include/heapscope.swift")));
}

TEST_CASE("Rust can expect an object to be freed") {
  if (!have_tool("rustc")) return;
  const Scratch scratch;
  scratch.write("heapscope.rs", read_file(source_path("preload/include/heapscope.rs")));
  const std::string source = scratch.write("screens.rs", read_file(source_path("tests/hints/programs/screens.rs")));
  check_screens(scratch, compile(scratch, source, "rustc --edition 2021 -D warnings -g $SRC -o $OUT"));
}

}  // namespace
}  // namespace heapscope::test
