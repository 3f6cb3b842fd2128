#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "support/checks.h"
#include "support/recording.h"

namespace heapscope::test {
namespace {

using Json = nlohmann::json;

const Scratch& programs() {
  static const Scratch scratch;
  return scratch;
}

const std::string& blocked() {
  static const std::string program = compile(programs(), source_path("tests/snapshots/programs/blocked.c"));
  return program;
}

const std::string& scenes() {
  static const std::string program = compile(programs(), source_path("tests/snapshots/programs/scenes.c"));
  return program;
}

Recording record_well(const Scratch& scratch, const Arguments& command, const Arguments& options = {}) {
  Recording recording = record(scratch, command, options);
  INFO(recording.outcome.error);
  CHECK(recording.outcome.status == 0);
  CHECK(recording.ask("summary")["complete"] == true);
  return recording;
}

TEST_CASE("a blocking transfer is cut short by a signal's handler, but not by a snapshot") {
  const Scratch scratch;
  for (const char* call : {"write", "writev", "send", "sendmsg", "sendfile", "recv", "signal"}) {
    CAPTURE(call);
    REQUIRE(run({blocked(), "transfer", call}).status == 0);
    CHECK(record_well(scratch, {blocked(), "transfer", call}).ask("summary")["snapshots"].size() == 4);
  }
}

TEST_CASE("a timeout expires however often snapshots come, and never early") {
  const Scratch scratch;
  for (const char* call : {"epoll", "sigtimedwait", "terminal", "io_uring", "socket"}) {
    CAPTURE(call);
    record_well(scratch, {blocked(), "wait", call});
    record_well(scratch, {blocked(), "wait", call, "alone"}, {"--snapshot", "30ms"});
  }
}

TEST_CASE("other threads stand still after the snapshot at exit, unless the exit waits for them") {
  const Scratch scratch;
  CHECK(record_well(scratch, {scenes(), "watchdog"}).outcome.output == "still");
  CHECK(record_well(scratch, {scenes(), "lock"}).outcome.output == "flushed");
}

TEST_CASE("the upper half of a vector register is a root") {
  const Scratch scratch;
  CHECK(record_well(scratch, {scenes(), "register"}).ask("leaks")["leaked_bytes"] == 0);
}

TEST_CASE("shared memory is a root, and its untouched pages stay so") {
  const Scratch scratch;
  const Recording recording = record_well(scratch, {scenes(), "shared"});
  for (const char* name : {"first", "exit"}) CHECK(recording.ask("leaks", {"--snapshot", name})["leaked_bytes"] == 0);
}

TEST_CASE("a program that calls exec after a snapshot finds no child") {
  const Scratch scratch;
  check_says(record_well(scratch, {scenes(), "exec"}).ask("summary")["snapshots"].dump(), "before");
}

TEST_CASE("a frozen copy holds up no exec, keeps no lock, and is not reaped through a new filter") {
  const Scratch scratch;
  record_well(scratch, {scenes(), "wait-then-exec"}, {"--snapshot", "10ms"});
  record_well(scratch, {scenes(), "flock"});
  record_well(scratch, {scenes(), "filter"});
}

TEST_CASE("under plain preload, the exit waits for a whole trace whatever snapshots are under way, and alone") {
  const Scratch scratch;
  for (const std::string scene : {"watchdog", "shared", "filter"}) {
    CAPTURE(scene);
    const Outcome outcome =
        run({"env", "LD_PRELOAD=" + build_path("lib/libheapscope.so"), "HEAPSCOPE_OUTPUT=" + scratch / scene,
             "HEAPSCOPE_OPTIONS=--snapshot 1ms", scenes(), scene});
    CHECK(outcome.status == 0);
    CHECK(outcome.output == (scene == "watchdog" ? "still" : ""));
    CHECK(heapscope({"check", scratch / scene}).status == 0);
  }
}

TEST_CASE("the children of a large process are judged by the pages that they wrote") {
  const Scratch scratch;
  const Recording recording = record_well(scratch, {scenes(), "children"});
  const Json leaks = recording.ask("leaks");
  CHECK(leaks["leaked_bytes"] == 111);
  const Json snapshots = recording.ask("summary")["snapshots"];
  REQUIRE(snapshots.size() == 4);
  std::vector<uint64_t> blocks;
  for (const Json& snapshot : snapshots) {
    const Json objects = recording.ask("objects", {"--pid", snapshot["pid"].dump(), "--snapshot", "exit"});
    blocks.push_back(0);
    for (const Json& row : objects["rows"]) blocks.back() += row["count"].get<uint64_t>();
  }
  CHECK(blocks[0] == 0);
  CHECK((blocks[1] > 1 && blocks[1] < 1000));
  CHECK(blocks[3] >= 100000);
}

TEST_CASE("a small process's exit is judged while a large one's snapshot is inspected") {
  const Scratch scratch;
  const Recording recording = record_well(
      scratch, {"sh", "-c", fmt::format("{0} exec & for i in 1 2 3 4 5 6 7 8; do {0} nothing; done; wait", scenes())});
  CHECK(recording.ask("leaks", {"--process", "scenes"})["leaked_bytes"] == 0);
  CHECK(recording.ask("summary")["snapshots"].size() == 11);
}

TEST_CASE("a snapshot that the recorder has no memory for is all that is lost", "[memory]") {
  const Scratch scratch;
  const Outcome outcome = run_shell(fmt::format("ulimit -v 600000; heapscope record -o t -- {} pointers", scenes()),
                                    {.folder = scratch.path()});
  CHECK(outcome.status == 7);
  const Json summary = ask("summary", scratch / "t");
  check_says(summary["not_seen"].dump(), "ran out of memory");
  CHECK(heapscope({"check", scratch / "t", "--ignore", "leaks", "--max-peak", "1GB"}).status == 0);
  CHECK(heapscope({"check", scratch / "t"}).status == 2);
}

}  // namespace
}  // namespace heapscope::test
