#include <filesystem>
#include <map>
#include <memory>
#include <nlohmann/json.hpp>
#include <thread>

#include "support/catch.h"
#include "support/checks.h"
#include "support/recording.h"
#include "support/tools.h"

namespace heapscope::test {
namespace {

using Counts = std::map<std::string, int>;

std::string runner_source(const std::string& name) { return source_path("tests/runners/programs/" + name); }

// The tests of the only finding of a kind.
Counts leaking_tests(const Recording& recording, const std::string& kind = "cycles") {
  const nlohmann::json findings = recording.ask("leaks")[kind];
  INFO(recording.show("leaks").output);
  REQUIRE(findings.size() == 1);
  Counts counts;
  for (const nlohmann::json& test : findings[0]["tests"]) counts[test["name"]] = test["count"];
  return counts;
}

// The text of each failed case, by its name.
std::map<std::string, std::string> junit_failures(const Scratch& scratch, const Recording& recording,
                                                  Arguments arguments = {}) {
  arguments.insert(arguments.end(), {"--junit", scratch / "verdict.xml"});
  recording.show("check", arguments);
  return nlohmann::json::parse(
      output_of({"/usr/bin/python3", "-c",
                 "import json, sys, junitparser; suites = junitparser.JUnitXml.fromfile(sys.argv[1]); "
                 "print(json.dumps({c.name: r.text for s in suites for c in s for r in c.result}))",
                 scratch / "verdict.xml"}));
}

void* volatile last_block;

[[gnu::noinline]] void lose_a_block() {
  last_block = new char[100];
  last_block = nullptr;
}

}  // namespace

// These run only when this program records itself.
TEST_CASE("loses \"one\", and says so", "[.][subject]") { lose_a_block(); }
TEST_CASE("loses nothing", "[.][subject]") {}
TEST_CASE("loses on a thread", "[.][subject]") {
  std::thread([] { lose_a_block(); }).join();
}

TEST_CASE("Catch2's tests are named") {
  const Scratch scratch;
  const Recording recording = record(scratch, {std::filesystem::read_symlink("/proc/self/exe"), "[subject]"});
  CHECK(recording.outcome.status == 0);
  const auto failures = junit_failures(scratch, recording);
  CHECK(failures.size() == 3);
  check_says(failures.at("loses \"one\", and says so"), "100 B lost in 1 ");
  check_says(failures.at("loses on a thread"), "lose_a_block");
}

TEST_CASE("GoogleTest's tests are named, and each has its whole finding in JUnit") {
  const Scratch scratch;
  const std::string program = compile(scratch, runner_source("google.cpp"), "c++ -O2 -g $SRC -lgtest -o $OUT");
  const Recording all = record(scratch, {program});
  const Counts expected = {
      {"Reader.Resumes", 1}, {"Reader.Delegates", 1}, {"Shelf_Life.Sets_Up", 1}, {"Drafts/Writer.Revises/1", 2}};
  CHECK(leaking_tests(all) == expected);
  CHECK(all.ask("leaks")["cycles"][0]["count"] == 6);

  const auto failures = junit_failures(scratch, all);
  CHECK(failures.size() == expected.size() + 1);
  const std::string verdict = all.show("check").output;
  for (const auto& [name, count] : expected) {
    check_says(verdict, name);
    check_says(failures.at(name), std::to_string(count) + " retain cycle");
    check_says(failures.at(name), "Page.bookmark -> Page");
    check_says(failures.at(name), "weaken: Page.bookmark");
    check_says(failures.at(name), "open_page  google.cpp:12");
  }
  check_says(failures.at("leaks"), "from main  google.cpp:");

  const auto unsuppressed = junit_failures(scratch, all, {"--suppressions", scratch.write("list", "leak:Writer")});
  CHECK_FALSE(unsuppressed.contains("Drafts/Writer.Revises/1"));
  CHECK(unsuppressed.contains("Reader.Resumes"));
  CHECK(junit_failures(scratch, all, {"--baseline", all.trace}).empty());
}

TEST_CASE("Rust's tests are named, also for the threads that they start side by side") {
  if (!have_tool("rustc")) return;
  const Scratch scratch;
  const std::string program = compile(scratch, runner_source("harness.rs"), "rustc --test -g $SRC -o $OUT");
  const Counts expected = {{"reader::resumes", 1}, {"reader::delegates_a_bookmark", 1}};
  CHECK(leaking_tests(record(scratch, {program, "--test-threads=3"}, {}, {"SIDE_BY_SIDE=1"})) == expected);
  CHECK(leaking_tests(record(scratch, {program, "--test-threads=1"})) == expected);
}

TEST_CASE("Swift's tests are named, and XCTest's own cycles are known") {
  if (!have_tool("swiftc")) return;
  const Scratch scratch;
  const std::string program =
      compile(scratch, runner_source("runners.swift"), "swiftc -g -module-name app -parse-as-library $SRC -o $OUT");
  CHECK(leaking_tests(record(scratch, {program}, {}, {"XCTEST=1"})) ==
        Counts{{"Reader.testResumes", 1}, {"Reader.testWaits", 1}});

  Counts expected = {{"Revises a page", 1}, {"delegates()", 1}, {"waits()", 1}, {"drafts(number:)", 2}};
  CHECK(leaking_tests(record(scratch, {program, "--no-parallel"})) == expected);
  // No stack names this one, so it is told only if the others happen to have ended.
  const Recording parallel = record(scratch, {program});
  if (parallel.ask("leaks")["cycles"][0]["in_parallel_tests"] == 1) expected.erase("waits()");
  CHECK(leaking_tests(parallel) == expected);

  const Recording clean = record(scratch, {program, "app.Reader/testSkims"}, {}, {"XCTEST=1"});
  check_says(clean.outcome.output, "Executed 1 test");
  check_says(clean.outcome.error, "no leaks");
  const Outcome verdict = clean.show("check");
  CHECK(verdict.status == 0);
  check_says(verdict.output, "known to be harmless");
  const Outcome shown = clean.show("leaks", {"--include-known"});
  CHECK(shown.status == 1);
  check_says(shown.output, "known: XCTest keeps");
}

TEST_CASE("marks stand for the tests of any other runner") {
  const Scratch scratch;
  const Recording recording = record(scratch, {compile(scratch, runner_source("marks.c"), "cc -g $SRC -o $OUT")});
  CHECK(leaking_tests(recording, "lost") == Counts{{"leaks <one>", 1}, {"leaks two", 2}});
  check_says(junit_failures(scratch, recording).at("leaks <one>"), "100 B lost in 1 block");
}

TEST_CASE("cycles of two kinds that one weak field would end are one finding") {
  const Scratch scratch;
  const Recording recording = record(scratch, {compile(scratch, runner_source("rings.cpp"), "c++ -g $SRC -o $OUT")});
  const nlohmann::json cycles = recording.ask("leaks")["cycles"];
  REQUIRE(cycles.size() == 1);
  CHECK(cycles[0]["count"] == 2);
  CHECK(cycles[0]["variants"] == 2);
  CHECK(cycles[0]["weaken"]["field"] == "parent");
  check_says(recording.show("check").output, "in 1 finding");
}

TEST_CASE("the program's own findings come first, and the others name their library") {
  const Scratch scratch;
  const Recording recording =
      record(scratch, {compile(scratch, runner_source("fonts.c"), "cc -g $SRC -lfontconfig -o $OUT")});
  const nlohmann::json lost = recording.ask("leaks")["lost"];
  REQUIRE(lost.size() >= 2);
  CHECK(lost[0]["bytes"] == 1);
  CHECK(lost[0]["library"].get<std::string>().empty());
  for (size_t index = 1; index < lost.size(); ++index) check_says(lost[index]["library"], "libfontconfig");
  check_says(recording.show("leaks").output, "allocated by libfontconfig");
  check_says(recording.show("check").output, "from libfontconfig");
}

}  // namespace heapscope::test
