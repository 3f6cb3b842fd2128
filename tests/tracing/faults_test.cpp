#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <thread>

#include "support/catch.h"
#include "trace/reader.h"
#include "tracing/stages.h"

namespace heapscope::test {
namespace {

// Records a program that waits, after its first burst, until `go_on` is called.
struct HalfwayRecording {
  explicit HalfwayRecording(const Arguments& later_steps)
      : recorder(command_with(later_steps), {.folder = scratch.path()}) {
    recorder.wait_for_text("halfway");
  }

  static Arguments command_with(const Arguments& later_steps) {
    Arguments command = {"heapscope", "record", "-o", "trace", "--", stages(), "burst", "say:halfway", "wait:go"};
    command.insert(command.end(), later_steps.begin(), later_steps.end());
    return command;
  }

  void await_first_burst() const {
    for (int tries = 0; tries < 3000; ++tries, std::this_thread::sleep_for(std::chrono::milliseconds(20))) {
      if (contains(heapscope({"summary", trace, "--json"}).output, "allocations") &&
          ask("summary", trace)["allocations"] >= 300000)
        return;
    }
    FAIL("the first burst was never written");
  }

  // Of the children of `record`, the one that has its name.
  int writer_pid() const {
    return std::stoi(output_of({"pgrep", "-x", "-P", std::to_string(recorder.pid()), "heapscope"}));
  }

  void go_on() const { scratch.write("go", ""); }

  Scratch scratch;
  std::string trace = scratch / "trace";
  Child recorder;
};

TEST_CASE("the program outlives a killed recorder, and what was written opens") {
  HalfwayRecording recording({"burst", "fork", "burst", "say:finished"});
  recording.await_first_burst();
  kill(recording.writer_pid(), SIGKILL);
  recording.go_on();
  const Outcome outcome = recording.recorder.wait();
  check_says(outcome.output, "finished");
  check_says(outcome.error, "its recorder was killed");
  CHECK(ask("summary", recording.trace)["complete"] == false);
  CHECK(heapscope({"leaks", recording.trace}).status == 2);
}

TEST_CASE("the program waits for a paused recorder, and nothing is lost") {
  HalfwayRecording recording({"burst", "burst", "say:finished"});
  kill(recording.writer_pid(), SIGSTOP);
  recording.go_on();
  std::this_thread::sleep_for(std::chrono::milliseconds(500));
  CHECK_FALSE(contains(recording.recorder.output(), "finished"));
  kill(recording.writer_pid(), SIGCONT);
  CHECK(recording.recorder.wait().status == 0);
  const nlohmann::json summary = ask("summary", recording.trace);
  CHECK(summary["complete"] == true);
  CHECK(summary["allocations"] >= 900000);
}

TEST_CASE("when the trace can grow no more, the user is told, the program runs on and the trace so far opens") {
  HalfwayRecording recording({"burst", "leak", "say:finished"});
  recording.await_first_burst();
  const rlim_t room = std::filesystem::file_size(recording.trace) + 10;
  const rlimit limit = {room, room};
  REQUIRE(prlimit(recording.writer_pid(), RLIMIT_FSIZE, &limit, nullptr) == 0);
  recording.go_on();
  const Outcome outcome = recording.recorder.wait();
  CHECK(outcome.status == 2);
  CHECK(contains(outcome.output, "finished"));
  CHECK(contains(outcome.error, "File too large"));
  const nlohmann::json summary = ask("summary", recording.trace);
  CHECK(summary["complete"] == false);
  CHECK(summary["allocations"] >= 300000);
}

TEST_CASE("on a full disk the program and its later children run on") {
  const Outcome outcome =
      heapscope({"record", "-o", "/dev/full", "--", "sh", "-c", "sleep 0.8; $0 burst say:finished", stages()});
  CHECK(outcome.status == 2);
  CHECK(outcome.output == "finished\n");
  CHECK(contains(outcome.error, "No space left on device"));
}

TEST_CASE("a program that scribbles over its rings crashes nothing, and its trace says so") {
  const Scratch scratch;
  for (const std::string seed : {"1", "2", "3", "4"}) {
    const Recording recording = record(scratch, {stages(), "burst", "scribble:" + seed, "burst", "say:finished"});
    CHECK(recording.outcome.status == 0);
    CHECK(recording.outcome.output == "finished\n");
    CHECK(contains(trace::Reader(recording.trace).incomplete_reason(), "overwrote"));
  }
}

TEST_CASE("the trace is its owner's alone, and the rings have no name in any file system") {
  HalfwayRecording recording({});
  CHECK(std::filesystem::status(recording.trace).permissions() ==
        (std::filesystem::perms::owner_read | std::filesystem::perms::owner_write));
  const std::string shared = output_of({"grep", " rw-s ", "/proc/" + std::to_string(recording.writer_pid()) + "/maps"});
  CHECK(run({"grep", "-v", "/memfd:heapscope (deleted)$"}, {.input = shared}).output.empty());
  recording.go_on();
  CHECK(recording.recorder.wait().status == 0);
}

TEST_CASE("a process without the secret gets no ring") {
  const Scratch scratch;
  const std::string forge =
      R"(HEAPSCOPE_CONNECTION=$(echo $HEAPSCOPE_CONNECTION | sed -E 's/(.{24}).{24}/\1aaaaaaaaaaaaaaaaaaaaaaaa/'))";
  const Recording recording = record(scratch, {"sh", "-c", forge + " cat /proc/self/maps; true"});
  CHECK(contains(recording.outcome.output, "libheapscope.so"));
  CHECK_FALSE(contains(recording.outcome.output, "memfd:heapscope"));
}

TEST_CASE("the exit snapshot of busy and blocked threads is right, also where ptrace is forbidden") {
  const Scratch scratch;
  const std::string forbid = compile(scratch, source_path("tests/tracing/programs/forbid_ptrace.c"));
  for (const std::string& launcher : {std::string("env"), forbid}) {
    for (int round = 0; round < 5; ++round) {
      const Outcome outcome = run({launcher, "heapscope", "record", "--force", "-o", scratch / "trace", "--", stages(),
                                   "threads", "hold", "leak"});
      INFO(launcher << outcome.error);
      CHECK(outcome.status == 0);
      CHECK(ask("leaks", scratch / "trace")["leaked_bytes"] == 1234);
    }
  }
}

}  // namespace
}  // namespace heapscope::test
