#include <nlohmann/json.hpp>

#include "support/catch.h"
#include "support/checks.h"
#include "support/recording.h"

// Programs whose answers have depended on the version of glibc, Linux, GLib, an allocator or a compiler.
namespace heapscope::test {
namespace {

std::string built(const Scratch& scratch, const std::string& name, const std::string& line = "") {
  return compile(scratch, source_path("tests/cases/versions/" + name), line);
}

void check_certain_cycles(const std::string& source, size_t count) {
  for (const std::string& line : usual_builds(source)) {
    const Scratch scratch;
    const Recording recording = record(scratch, {built(scratch, source, line)});
    const nlohmann::json leaks = recording.ask("leaks");
    INFO(line << "\n" << recording.show("leaks").output);
    CHECK(leaks.at("lost").empty());
    CHECK(leaks.at("cycles").size() == count);
    for (const nlohmann::json& cycle : leaks["cycles"]) {
      CHECK(cycle.at("likely") == false);
      check_says(cycle.at("edges").dump(), "held");
    }
  }
}

TEST_CASE("a cycle through each holder of the C++ library") { check_certain_cycles("containers.cpp", 14); }

TEST_CASE("a cycle through each holder of Rust's library", "[rust]") { check_certain_cycles("containers.rs", 9); }

TEST_CASE("free chunks are no roots in heaps of huge pages") {
  const Scratch scratch;
  const std::string program = built(scratch, "stale_in_free_chunk.c");
  const Recording recording = record(scratch, {program}, {}, {"GLIBC_TUNABLES=glibc.malloc.hugetlb=2"});
  CHECK(recording.ask("leaks").at("leaked_bytes") == 111 + 222);
}

TEST_CASE("the stacks of threads are accounted for as such") {
  const Scratch scratch;
  const nlohmann::json account = record(scratch, {built(scratch, "thread_stacks.c")}).ask("resident", {"--at", "exit"});
  CHECK(row_of(account.at("rows"), "use", "stacks").at("bytes").get<uint64_t>() >> 20 == 8);
}

TEST_CASE("a service is recorded where calls are forbidden or missing") {
  const auto [verdict, calls] = GENERATE(table<const char*, const char*>({
      {"kill", "27,101,438"},  // mincore, ptrace and pidfd_getfd, which systemd's @system-service lacks
      {"eperm", "101"},
      {"enosys", "335-999"},  // all that came after Linux 4.18
  }));
  CAPTURE(verdict, calls);
  const Scratch scratch;
  const Outcome outcome = run({built(scratch, "syscall_filter.c"), verdict, calls, "heapscope", "record", "-o",
                               scratch / "trace", "--", built(scratch, "small_service.c"), "big", "thread", "reap"});
  CHECK(outcome.status == 0);
  CHECK(outcome.output == "done\n");
  CHECK(ask("leaks", scratch / "trace").at("leaked_bytes") == 777);
}

TEST_CASE("a socket's timeout expires under snapshots, with the calls of Linux 4.18") {
  const Scratch scratch;
  CHECK(output_of({built(scratch, "syscall_filter.c"), "enosys", "335-999", "heapscope", "record", "--snapshot",
                   "300ms", "-o", scratch / "trace", "--", built(scratch, "socket_wait.c")}) ==
        "Resource temporarily unavailable\n");
  CHECK(ask("summary", scratch / "trace").at("snapshots").size() > 1);
}

// As systemd's KillMode=mixed does. The end of a PID namespace's first process kills all the others.
TEST_CASE("a preloaded service's trace is whole although its recorder is killed when it ends") {
  const Scratch scratch;
  CHECK(output_of({built(scratch, "syscall_filter.c"), "enosys", "335-999", "unshare", "--pid", "--fork",
                   "--mount-proc", "env", "LD_PRELOAD=" + build_path("lib/libheapscope.so"),
                   "HEAPSCOPE_OUTPUT=" + scratch / "trace", built(scratch, "small_service.c"), "many", "reap"}) ==
        "done\n");
  CHECK(ask("leaks", scratch / "trace").at("leaked_bytes") == 777);
}

}  // namespace
}  // namespace heapscope::test
