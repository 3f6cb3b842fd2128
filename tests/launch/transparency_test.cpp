#include <csignal>

#include "launch/programs.h"

namespace heapscope::test {
namespace {

const Arguments kAsPid1 = {"unshare", "--map-root-user", "--pid", "--fork", "--mount-proc"};

Arguments behind(Arguments prefix, const Arguments& command) {
  prefix.insert(prefix.end(), command.begin(), command.end());
  return prefix;
}

Arguments recorded(const Arguments& command) { return behind({"heapscope", "record", "-o", "trace", "--"}, command); }

Arguments preloaded(const Arguments& command) {
  return behind({"env", "LD_PRELOAD=" + build_path("lib/libheapscope.so"), "HEAPSCOPE_OUTPUT=trace"}, command);
}

TEST_CASE("a signal arrives once, whether it is sent to the group or to the pid") {
  const Scratch scratch;
  const std::string first_step = GENERATE("leak", "group");
  Child record(recorded({host(), first_step, "count"}), {.folder = scratch.path()});
  record.wait_for_text("counting");
  for (int round = 0; round < 20; ++round) {
    killpg(record.pid(), SIGRTMIN);
    record.signal(SIGRTMIN);
  }
  record.signal(SIGRTMIN + 1);
  CHECK(record.wait().output == "counting\nheard 40\n");
}

TEST_CASE("SIGKILL to record, or to its group, ends the program and leaves a whole trace") {
  const Scratch scratch;
  const auto [first_step, sign] = GENERATE(table<const char*, int>({{"leak", 1}, {"cling", 1}, {"leak", -1}}));
  const Child record(recorded({host(), first_step, "many", "say:ready", "wait:never"}), {.folder = scratch.path()});
  const int program = ready_pid(record);
  kill(sign * record.pid(), SIGKILL);
  CHECK(eventually([&] { return state_of(program) == 'Z'; }));
  CHECK(eventually([&] {
    return contains(heapscope({"summary", scratch / "trace", "--json"}).output, "\"complete\":true");
  }));
  CHECK(ask("summary", scratch / "trace")["allocations"] >= 200000);
}

TEST_CASE("record stops when its program stops itself, and goes on when either is continued") {
  const Scratch scratch;
  Child record(recorded({host(), "say:ready", "stop", "say:again"}), {.folder = scratch.path()});
  const int program = ready_pid(record);
  REQUIRE(eventually([&] { return state_of(record.pid()) == 'T'; }));
  kill(GENERATE(true, false) ? program : record.pid(), SIGCONT);
  check_says(record.wait().output, "again");
}

TEST_CASE("as pid 1, record reaps orphans, and ends with a whole trace although a helper is left") {
  const Scratch scratch;
  const std::string script =
      "(sleep 0.1 & echo $! >pid); while kill -0 $(cat pid); do sleep 0.05; done; sleep 60 & exit 7";
  CHECK(run(behind(kAsPid1, recorded({"sh", "-c", script})), {.folder = scratch.path()}).status == 7);
  CHECK(ask("summary", scratch / "trace")["complete"] == true);
}

TEST_CASE("record returns without a helper that was left behind, holds no pipe, and the recording goes on") {
  const Scratch scratch;
  const std::string trace = scratch / "trace";
  const Outcome outcome =
      run({"bash", "-c", "\"$@\" 2>&1 5>&1 | cat", "-", "heapscope", "record", "-o", "trace", "--", "sh", "-c",
           "setsid $0 wait:go leak >/dev/null 2>&1 5>&- & $1; true", host(), "/bin/echo"},
          {.folder = scratch.path()});
  check_says(outcome.output, "the recording goes on");
  CHECK_FALSE(contains(outcome.output, "no leaks"));
  check_refused(heapscope({"check", trace}), "still running");
  CHECK(heapscope({"check", trace, "--process", "echo", "--max-peak", "1GB"}).status == 0);
  scratch.write("go", "");
  CHECK(eventually([&] { return ask("summary", trace)["complete"] == true; }));
  CHECK(ask("leaks", trace, {"--process", "host"})["leaked_bytes"] == 777);
}

TEST_CASE("a preloaded program that adopts orphans does not find the recorder among its children") {
  const Scratch scratch;
  const Arguments prefix = GENERATE(true, false) ? kAsPid1 : Arguments{wrapper(), "subreaper"};
  CHECK(run(behind(prefix, preloaded({host(), "leak", "many", "reap"})), {.folder = scratch.path()}).status == 0);
  CHECK(ask("leaks", scratch / "trace")["leaked_bytes"] == 777);
}

TEST_CASE("the trace of a preloaded service is whole by the time the service has ended") {
  const Scratch scratch;
  const Arguments prefix = {"sh", "-c", "\"$@\" && cp trace copy", "-"};
  CHECK(run(behind(prefix, preloaded({host(), "leak", "many", "fork"})), {.folder = scratch.path()}).status == 0);
  CHECK(ask("check", scratch / "copy")["checks"][0]["value"] == 777);
}

TEST_CASE("more live children than the recorder has descriptors are all traced") {
  const Scratch scratch;
  const Arguments prefix = {"sh", "-c", "ulimit -n 64; exec \"$@\"", "-"};
  CHECK(run(behind(prefix, recorded({host(), "brood"})), {.folder = scratch.path()}).status == 0);
  const nlohmann::json processes = ask("summary", scratch / "trace")["processes"];
  CHECK(std::ranges::count_if(processes, [](const nlohmann::json& process) {
          return process["untraced_reason"].get<std::string>().empty() && process["ending"] == "exited";
        }) == 301);
}

TEST_CASE("under low limits the program keeps its output and status, and a message names the limit") {
  const Scratch scratch;
  const auto [option, size] = GENERATE(table<const char*, const char*>(
      {{"-v", "70000"}, {"-v", "100000"}, {"-v", "150000"}, {"-v", "250000"}, {"-f", "4"}, {"-f", "1000"}}));
  const Arguments prefix = {"sh", "-c", "ulimit $0 $1; shift; exec \"$@\"", option, size};
  const Outcome outcome =
      run(behind(prefix, recorded({"sh", "-c", "/bin/echo ran; exit 7"})), {.folder = scratch.path()});
  CAPTURE(option, size, outcome.error);
  CHECK(outcome.status == 7);
  CHECK(outcome.output == "ran\n");
  CHECK((contains(outcome.error, "no leaks") || contains(outcome.error, std::string("ulimit ") + option)));
}

TEST_CASE("a kernel without pidfd_open gives the same trace") {
  const Scratch scratch;
  const Outcome outcome = run(behind({wrapper(), "no-pidfd"}, recorded({"sh", "-c", "$0 fork leak; exit 7", host()})),
                              {.folder = scratch.path()});
  CHECK(outcome.status == 7);
  CHECK(ask("check", scratch / "trace")["checks"][0]["value"] == 777);
}

}  // namespace
}  // namespace heapscope::test
