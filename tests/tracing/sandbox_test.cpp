#include <absl/strings/str_join.h>
#include <sys/syscall.h>

#include <nlohmann/json.hpp>
#include <random>

#include "support/catch.h"
#include "support/checks.h"
#include "support/eventually.h"
#include "tracing/stages.h"

namespace heapscope::test {
namespace {

// The library cannot see what the static one installs.
struct FilterPrograms {
  Scratch scratch, other_scratch;
  std::string source = source_path("tests/tracing/programs/filtered.c");
  std::string seen = compile(scratch, source);
  std::string unseen = compile(other_scratch, source, "cc -static $SRC -o $OUT");
};

const FilterPrograms& filter_programs() {
  static const FilterPrograms programs;
  return programs;
}

std::string call_list(const std::vector<int>& calls) { return absl::StrJoin(calls, ","); }

TEST_CASE("a program and its child run under a filter that allows only what they need themselves") {
  const Scratch scratch;
  const std::string calls = call_list(
      {SYS_mmap, SYS_munmap, SYS_brk, SYS_getrandom, SYS_clone, SYS_set_robust_list, SYS_wait4, SYS_exit_group});
  for (const std::string way : {"prctl", "syscall"}) {
    REQUIRE(run({filter_programs().seen, way, "allow", calls}).status == 7);
    const Recording recording = record(scratch, {filter_programs().seen, way, "allow", calls});
    CHECK(recording.outcome.status == 7);
    const nlohmann::json summary = recording.ask("summary");
    CHECK(summary["bytes"] >= 200000);
    CHECK(summary["snapshots"].size() == 1);
    check_says(summary["not_seen"].dump(), "not traced");
  }
}

TEST_CASE("no choice of forbidden system calls makes the library kill a program") {
  const Scratch scratch;
  std::mt19937 random(1);
  for (int round = 0; round < 6; ++round) {
    std::vector<int> calls = {SYS_mincore};
    for (const int call :
         {SYS_socket, SYS_connect, SYS_sendto, SYS_recvmsg, SYS_fcntl, SYS_getpid, SYS_getppid, SYS_gettid, SYS_tgkill,
          SYS_futex, SYS_madvise, SYS_mremap, SYS_prctl, SYS_getrusage, SYS_faccessat}) {
      if (random() % 5 == 0) calls.push_back(call);
    }
    const std::string list = call_list(calls);
    CAPTURE(list);
    CHECK(record(scratch, {filter_programs().seen, "prctl", "kill", list}).outcome.status == 7);
    for (const std::string& launcher : {filter_programs().seen, filter_programs().unseen}) {
      const Outcome outcome =
          record(scratch, {"env", launcher, "prctl", "kill", list, stages(), "leak", "fork", "say:ran"}).outcome;
      CHECK(outcome.status == 0);
      CHECK(outcome.output == "ran\n");
    }
  }
}

TEST_CASE("a program under a filter that spares what recording needs is recorded") {
  const Scratch scratch;
  const Recording recording = record(
      scratch, {filter_programs().seen, "syscall", "kill", call_list({SYS_getppid, SYS_prctl}), stages(), "leak"});
  CHECK(recording.ask("leaks")["leaked_bytes"] == 1234);
}

TEST_CASE("a large block holds nothing of its earlier users, whichever system calls may be used to clear it") {
  const Scratch scratch;
  const std::string program = compile(scratch, source_path("tests/tracing/programs/reused_buffers.c"));
  REQUIRE(run({program}).status == 1);
  CHECK(record(scratch, {program}).outcome.status == 0);
  for (const int call : {SYS_mincore, SYS_getrusage}) {
    CAPTURE(call);
    CHECK(record(scratch, {filter_programs().seen, "prctl", "kill", call_list({call}), program}).outcome.status == 0);
  }
}

TEST_CASE("plain preload under a filter that kills for sockets leaves the program running, and says why") {
  const Scratch scratch;
  const Outcome outcome = run({filter_programs().unseen, "prctl", "kill", call_list({SYS_socket}), "env",
                               "LD_PRELOAD=" + build_path("lib/libheapscope.so"),
                               "HEAPSCOPE_OUTPUT=" + scratch / "trace", stages(), "say:ran"});
  CHECK(outcome.output == "ran\n");
  check_says(outcome.error, "seccomp");
}

std::string calls_of_system_service() {
  return output_of({"sh", "-c", R"(
    expand() {
      for name in $(systemd-analyze syscall-filter "$1" | awk 'NR > 1 && $1 != "#" { print $1 }'); do
        case $name in @*) expand "$name" ;; *) echo "SYS_$name" ;; esac
      done
    }
    expand @system-service | cc -E -P -include sys/syscall.h - | grep -x '[0-9][0-9]*' | tr '\n' ,)"});
}

TEST_CASE("the library makes only the system calls of systemd's @system-service") {
  const std::string calls = calls_of_system_service();
  const Scratch scratch;
  const std::string large_blocks = compile(scratch, scratch.write("large.c", R"(#include <stdlib.h>
    int main(void) { void* volatile block = malloc(100000); free(block); clearenv(); return system("exit 0"); })"));
  const Recording recording = record(scratch, {"env", filter_programs().unseen, "prctl", "allow", calls, "sh", "-c",
                                               "$0 && $1 threads leak && $1 fork leak", large_blocks, stages()});
  CHECK(recording.outcome.status == 0);
  CHECK(recording.ask("leaks")["leaked_bytes"] == 2 * 1234);
}

TEST_CASE("a threaded program and its recorder both live under systemd's @system-service") {
  const Scratch scratch;
  const std::string trace = scratch / "trace";
  const Outcome outcome = run({filter_programs().unseen, "prctl", "allow", calls_of_system_service(), "env",
                               "LD_PRELOAD=" + build_path("lib/libheapscope.so"), "HEAPSCOPE_OUTPUT=" + trace, stages(),
                               "threads", "leak"});
  CHECK(outcome.status == 0);
  CHECK(eventually([&] { return ask("summary", trace)["complete"] == true; }));
  CHECK(ask("leaks", trace)["leaked_bytes"] == 1234);
}

}  // namespace
}  // namespace heapscope::test
