#include <nlohmann/json.hpp>

#include <csignal>

#include "support/checks.h"
#include "support/recording.h"
#include "support/tools.h"

namespace heapscope::test {
namespace {

const std::string& crashing_program() {
  static const Scratch scratch;
  static const std::string program = compile(scratch, source_path("tests/crashes/programs/crashes.c"),
                                             "cc -O1 -g -w -pthread -Wl,-z,now $SRC -o $OUT");
  return program;
}

Recording record_like_untraced(const Scratch& scratch, const Arguments& command) {
  const Outcome plain = run(command, {.folder = scratch.path()});
  Recording traced = record(scratch, command);
  CHECK(traced.outcome.status == plain.status);
  CHECK(traced.outcome.output == plain.output);
  return traced;
}

bool has_crash_snapshot(const Recording& recording) {
  const nlohmann::json snapshots = recording.ask("summary")["snapshots"];
  return std::ranges::any_of(snapshots, [](const nlohmann::json& snapshot) { return snapshot["name"] == "crash"; });
}

TEST_CASE("a crash keeps its status, and its snapshot shows the holders but passes no check") {
  const Scratch scratch;
  for (const char* scene :
       {"fault", "abort", "assert", "divide", "trap", "breakpoint", "bus", "sent", "double_free", "wild_free", "reset",
        "one_shot", "overflow_with_stack", "sandbox", "thread", "all_threads", "busy_threads"}) {
    CAPTURE(scene);
    const Recording recording = record_like_untraced(scratch, {crashing_program(), scene});
    CHECK(recording.outcome.status > 128);
    CHECK(recording.show("why").output.find("backlog") != std::string::npos);
    const Outcome leaks = recording.show("leaks", {"--json"});
    CHECK(leaks.status == 2);
    CHECK(nlohmann::json::parse(leaks.output)["leaked_bytes"] <= 777);
    CHECK(recording.show("check").status == 2);
  }
}

TEST_CASE("a block that was lost before a crash is shown") {
  const Scratch scratch;
  const Outcome leaks = record(scratch, {crashing_program(), "fault"}).show("leaks", {"--json"});
  CHECK(nlohmann::json::parse(leaks.output)["leaked_bytes"] == 777);
}

TEST_CASE("a forked child's crash has a snapshot, and its parent sees the signal") {
  const Scratch scratch;
  const Recording recording = record_like_untraced(scratch, {crashing_program(), "child"});
  CHECK(recording.outcome.status == SIGSEGV);
  CHECK(has_crash_snapshot(recording));
}

TEST_CASE("a crash that leaves no room for a snapshot ends as it does untraced") {
  const Scratch scratch;
  for (const char* scene :
       {"overflow", "abort_on_small_stack", "handled_abort", "ignored_abort", "no_sigreturn", "no_sigaction"}) {
    CAPTURE(scene);
    CHECK(record_like_untraced(scratch, {crashing_program(), scene}).outcome.status > 128);
  }
}

TEST_CASE("the program sees its own signal actions, also after exec") {
  const Scratch scratch;
  CHECK(record_like_untraced(scratch, {crashing_program(), "ask"}).outcome.status == 0);
  record_like_untraced(scratch, {"sh", "-c", "trap '' SEGV ABRT; exec $0 tell", crashing_program()});
}

TEST_CASE("a debugger sees the crashed thread die at its own instruction") {
  const Scratch scratch;
  // The first stop is on the way to the handler, and the second is the one that a core would show.
  const std::string report = "printf \"at %d %p %p %p\\n\", $_thread, $pc, $sp, $_siginfo._sifields._sigfault.si_addr";
  for (const char* scene : {"thread", "bus"}) {
    CAPTURE(scene);
    const std::string output = record(scratch,
                                      {"gdb", "-batch", "-nx", "-ex", "run", "-ex", report, "-ex", "continue", "-ex",
                                       report, "-ex", "continue", "--args", crashing_program(), scene},
                                      {"--process", crashing_program()})
                                   .outcome.output;
    INFO(output);
    const size_t first = output.find("\nat "), second = output.rfind("\nat ");
    REQUIRE(first < second);
    const auto line_at = [&](size_t at) { return output.substr(at, output.find('\n', at + 1) - at); };
    CHECK(line_at(first) == line_at(second));
    CHECK(output.find("terminated with signal", second) != std::string::npos);
  }
}

TEST_CASE("Python's and Rust's own handlers work as they do untraced") {
  const Scratch scratch;
  const Recording python =
      record_like_untraced(scratch, {"python3", "-X", "faulthandler", "-c", "import ctypes; ctypes.string_at(8)"});
  CHECK(python.outcome.error.find("Fatal Python error") != std::string::npos);
  CHECK(has_crash_snapshot(python));

  if (!have_tool("rustc")) return;
  const std::string rust = compile(scratch, source_path("tests/crashes/programs/crashes.rs"));
  CHECK(record_like_untraced(scratch, {rust, "overflow"}).outcome.error.find("overflowed its stack") !=
        std::string::npos);
  CHECK(has_crash_snapshot(record_like_untraced(scratch, {rust, "fault"})));
  CHECK(has_crash_snapshot(record_like_untraced(scratch, {rust, "abort"})));
}

}  // namespace
}  // namespace heapscope::test
