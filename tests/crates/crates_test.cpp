#include <filesystem>
#include <nlohmann/json.hpp>

#include "support/catch.h"
#include "support/checks.h"
#include "support/recording.h"
#include "support/tools.h"

namespace heapscope::test {
namespace {

// With the crates that Debian packages.
std::string build_crates_program(const Scratch& scratch) {
  std::filesystem::copy(source_path("tests/crates/program"), scratch.path(), std::filesystem::copy_options::recursive);
  output_of(
      {"cargo", "build", "--offline", "--target-dir", "target", "--config", "source.crates-io.replace-with='debian'",
       "--config", "source.debian.directory='/usr/share/cargo/registry'"},
      {.folder = scratch.path(), .timeout = std::chrono::seconds(600)});
  return scratch / "target/debug/program";
}

TEST_CASE("the channels and tasks of Rust's crates") {
  if (!have_tool("cargo")) return;
  static const Scratch scratch;
  static const std::string program = build_crates_program(scratch);

  SECTION("a message that waits closes a cycle, and one that was received does not") {
    const std::string way = GENERATE("tokio-channel", "futures-channel", "unbounded-queue", "bounded-queue");
    CAPTURE(way);
    const nlohmann::json leaks = record(scratch, {program, way}).ask("leaks");
    REQUIRE(leaks["cycles"].size() == 1);
    CHECK(leaks["lost"].empty());
    CHECK(leaks["cycles"][0]["count"] == 3);
    CHECK(leaks["cycles"][0]["likely"] == false);
    check_says(leaks["cycles"][0]["edges"].dump(), "_worker");
    check_says(leaks["cycles"][0]["advice"], "receive the messages");
    CHECK(record(scratch, {program, way, "fixed"}).ask("leaks")["leaked_count"] == 0);
  }

  SECTION("a detached task that has its own waker is a cycle") {
    const nlohmann::json leaks = record(scratch, {program, "detached-task"}).ask("leaks");
    REQUIRE(leaks["cycles"].size() == 1);
    CHECK(leaks["cycles"][0]["count"] == 3);
    check_says(leaks["cycles"][0]["edges"].dump(), "task of program::wait_for_nobody");
    CHECK(record(scratch, {program, "detached-task", "fixed"}).ask("leaks")["leaked_count"] == 0);
  }

  SECTION("Tokio's tasks are named by their futures, and hold their variables") {
    const Recording recording = record(scratch, {program, "tokio-tasks"});
    const nlohmann::json tasks = recording.ask("why", {"task of program::serve*"});
    CHECK(tasks["count"] == 20);
    CHECK(tasks["objects"][0]["retained_bytes"] > 10'000);
    CHECK(tasks["objects"][0]["guess"] == false);
    CHECK(recording.ask("leaks")["leaked_count"] == 0);
    const Recording fixed = record(scratch, {program, "tokio-tasks", "fixed"});
    CHECK(!contains(fixed.ask("objects").dump(), "task of"));
    CHECK(fixed.ask("leaks")["leaked_count"] == 0);
  }
}

}  // namespace
}  // namespace heapscope::test
