#include <nlohmann/json.hpp>

#include <algorithm>
#include <map>

#include "support/cases.h"
#include "support/catch.h"
#include "support/checks.h"
#include "support/recording.h"
#include "support/tools.h"

namespace heapscope::test {
namespace {

using Json = nlohmann::json;

std::string compile_swift(const Scratch& scratch, const std::string& source, const std::string& options) {
  return compile(scratch, source_path(source), "swiftc -module-name app $SRC -o $OUT " + options);
}

Json only_cycle(const Recording& recording) {
  const Json leaks = recording.ask("leaks");
  INFO(leaks.dump());
  REQUIRE(leaks.at("cycles").size() == 1);
  CHECK(leaks.at("lost").empty());
  return leaks["cycles"][0];
}

bool says(const Recording& recording, const std::string& text) {
  return contains(recording.show("summary").output, text);
}

// Every object that was freed had one release more than it had retains.
void check_balance(const Recording& recording, const std::string& type) {
  int64_t balance = 0;
  const Json refcounts = recording.ask("refcounts", {type});
  for (const Json& row : refcounts.at("rows")) {
    balance += row.at("releases").get<int64_t>() - row.at("retains").get<int64_t>();
  }
  const Json allocated = row_of(recording.ask("allocations", {"--by", "type"}).at("rows"), "type", type);
  CHECK(allocated.at("persistent_count") == 0);
  CHECK(allocated.at("count") == balance);
}

}  // namespace

TEST_CASE("Swift programs with known answers") { check_cases("swift"); }

TEST_CASE("Swift's three counts, and memory that outlives its object") {
  if (!have_tool("swiftc")) return;
  const Scratch scratch;
  const std::string program = compile_swift(scratch, "tests/swift/programs/counts.swift", "-g");
  const Recording recording = record(scratch, {program}, {"--refcounts=Token"});

  const Json anchor = recording.ask("why", {"Anchor"}).at("objects").at(0);
  CHECK(anchor.at("strong") == 3);
  CHECK(anchor.at("unowned") == 1);
  CHECK(anchor.at("weak") == 1);
  CHECK(anchor.at("side_table") == true);
  CHECK(anchor.at("path").at(0).at("from") == "watcher");
  CHECK(anchor.at("path").at(0).at("strength") == "strong");
  CHECK(recording.ask("why", {"Lantern"}).at("objects").at(0).at("state") == "deinitialised");

  const Outcome leaks = recording.show("leaks");
  CHECK(leaks.status == 0);
  CHECK(contains(leaks.output, "app.Watcher.lantern (unowned)"));
  CHECK(contains(leaks.output, "app.Watcher.moth (weak)"));

  // No value of it is ever made.
  const Json padded = recording.ask("layout", {"Padded"});
  CHECK(padded.at("size") == 32);
  CHECK(padded.at("retains_per_copy") == 2);
  CHECK(row_of(padded.at("fields"), "name", "anchor").at("offset") == 8);

  check_balance(recording, "app.Token");
  const Json refcounts = recording.ask("refcounts");
  for (const Json& row : refcounts.at("rows")) {
    CHECK(row.at("type") == "app.Token");
    CHECK_FALSE(contains(row.at("stack").dump(), "libheapscope"));
  }
}

TEST_CASE("a Swift closure is named by its place, and has its fix") {
  if (!have_tool("swiftc")) return;
  const Scratch scratch;
  const Recording recording = record(scratch, {compile_swift(scratch, "samples/swift/kettle.swift", "-g")});
  const Json cycle = only_cycle(recording);
  CHECK(cycle.at("weaken").at("from") == "closure in arm(_:) at kettle.swift:8");
  CHECK(contains(cycle.at("advice").get<std::string>(), "[weak self]"));
  CHECK(contains(recording.ask("allocations", {"--by", "stack"}).dump(), "\"Kettle.arm(_:)\""));
}

TEST_CASE("a cycle through a closure that Dispatch holds has Swift's fix") {
  if (!have_tool("swiftc")) return;
  const Scratch scratch;
  const Json cycle =
      only_cycle(record(scratch, {compile_swift(scratch, "tests/swift/programs/work_item.swift", "-g")}));
  CHECK(contains(cycle.at("edges").dump(), "closure passed to Dispatch"));
  CHECK(contains(cycle.at("advice").get<std::string>(), "[weak "));
}

TEST_CASE("suspended tasks are listed, and the advice on a source or a timer is the one that works") {
  if (!have_tool("swiftc")) return;
  const Scratch scratch;
  const std::string source = "tests/cases/swift/concurrency.swift";
  const std::string program =
      compile_swift(scratch, source, "-g -import-objc-header $(dirname $SRC)/../wait_until_idle.h");
  CHECK(contains(record(scratch, {program, "source"}).show("leaks").output, "call cancel() on the DispatchSource"));
  CHECK(contains(record(scratch, {program, "timer"}).show("leaks").output, "write [weak self] in the Timer's block"));

  const Recording waiting = record(scratch, {program, "waiting"});
  const std::string text = read_file(source_path(source));
  const auto line = 1 + std::count(text.begin(), text.begin() + text.find("await withUnsafeContinuation"), '\n');
  const std::string name =
      "task closure #1 in closure #1 in closure #2 in download, waiting in wait at concurrency.swift:" +
      std::to_string(line);
  const Json task = row_of(waiting.ask("objects").at("suspended_tasks"), "type", name);
  CHECK(task.at("count") == 3);
  CHECK(task.at("line") == line);
  CHECK(contains(waiting.show("objects").output, name));
}

TEST_CASE("a Swift stack goes on through its async callers") {
  if (!have_tool("swiftc")) return;
  const Scratch scratch;
  const std::string options = GENERATE("-g", "-g -O -Xcc -fno-omit-frame-pointer");
  const Recording recording =
      record(scratch, {compile_swift(scratch, "tests/swift/programs/async_callers.swift", options)});
  std::map<std::string, int> pages;
  const Json rows = recording.ask("allocations", {"--by", "stack", "--match", "load("}).at("rows");
  for (const Json& row : rows) {
    if (row.at("type") != "app.Page") continue;
    std::string callers;
    for (const Json& frame : row.at("stack")) {
      const std::string function = frame.at("function");
      if (function.starts_with("show") || function.starts_with("browse"))
        callers += function + frame.at("line").dump() + " ";
    }
    pages[callers] += row.at("count").get<int>();
  }
  CHECK(pages == std::map<std::string, int>{{"showLeft(_:)13 browse()24 ", 800}, {"showRight(_:)18 browse()25 ", 800}});
}

TEST_CASE("what Swift drops before exit is no leak, and the guess is named") {
  if (!have_tool("swiftc")) return;
  const Scratch scratch;
  const std::string program = compile_swift(scratch, "tests/swift/programs/exits.swift", "-g");
  const Recording exited = record(scratch, {program, "exit"});
  CHECK(exited.ask("leaks").at("leaked_count") == 0);
  CHECK(says(exited, "return from main"));
  CHECK(record(scratch, {program, "return"}).ask("leaks").at("leaked_count") == 1);
}

TEST_CASE("a static Swift runtime, with and without symbols") {
  if (!have_tool("swiftc")) return;
  const Scratch scratch;
  const std::string program = compile_swift(scratch, "samples/swift/harbor.swift", "-static-stdlib");
  const Recording whole = record(scratch, {program}, {"--refcounts"});
  CHECK(only_cycle(whole).at("weaken").at("field") == "harbor");
  CHECK(row_of(whole.ask("allocations", {"--by", "type"}).at("rows"), "type", "app.Ferry").at("count") == 3);
  CHECK(row_of(whole.ask("refcounts").at("rows"), "type", "app.Harbor").at("stack").size() > 1);

  output_of({"strip", program});
  const Recording stripped = record(scratch, {program}, {"--refcounts"});
  CHECK(only_cycle(stripped).at("count") == 3);
  CHECK(says(stripped, "linked statically and stripped"));
}

TEST_CASE("without reflection metadata, a Swift cycle is a guess") {
  if (!have_tool("swiftc")) return;
  const Scratch scratch;
  const std::string options = "-Xfrontend -disable-reflection-metadata";
  const Recording recording = record(scratch, {compile_swift(scratch, "samples/swift/harbor.swift", options)});
  CHECK(only_cycle(recording).at("likely") == true);
  CHECK(says(recording, "without reflection metadata"));
}

TEST_CASE("a Swift runtime that is loaded late") {
  if (!have_tool("swiftc")) return;
  const Scratch scratch;
  const std::string plugin = compile_swift(scratch, "tests/swift/programs/plugin.swift", "-emit-library");
  const Recording recording =
      record(scratch, {compile(scratch, source_path("tests/swift/programs/plugin_host.c")), plugin});
  CHECK(only_cycle(recording).at("weaken").at("field") == "other");
  CHECK(row_of(recording.ask("allocations", {"--by", "type"}).at("rows"), "type", "app.Pair").at("count") == 2);
}

TEST_CASE("the Swift compiler's blocks are not taken for the runtime's") {
  if (!have_tool("swift-frontend")) return;
  const Scratch scratch;
  const Recording recording = record(scratch, {"swift-frontend", "-parse", source_path("samples/swift/harbor.swift")});
  const Json rows = recording.ask("allocations", {"--by", "stack", "--match", "swift::ASTContext::get"}).at("rows");
  REQUIRE_FALSE(rows.empty());
  for (const Json& row : rows) {
    if (row.at("type") == "Swift runtime data") CHECK(contains(row.at("stack").at(0).at("module").dump(), "libswift"));
  }
}

TEST_CASE("swift-format runs unchanged") {
  if (!have_tool("swift-format")) return;
  const Scratch scratch;
  const Arguments command{"swift-format", source_path("samples/swift/harbor.swift")};
  const std::string expected = output_of(command);
  const Recording plain = record(scratch, command);
  CHECK(plain.outcome.output == expected);
  CHECK(plain.ask("leaks").at("leaked_count") == 0);
  const Json types = plain.ask("allocations", {"--by", "type"}).at("rows");
  CHECK(row_of(types, "type", "UnsafeMutableRawBufferPointer storage").at("bytes") >
        row_of(types, "type", "(unknown type)").at("bytes"));
  const Recording counted = record(scratch, command, {"--refcounts"});
  CHECK(counted.outcome.output == expected);
  check_balance(counted, "SwiftFormat.RuleMask");
}

}  // namespace heapscope::test
