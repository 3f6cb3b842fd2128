#include <fmt/core.h>
#include <unistd.h>

#include "inspect/inspected.h"
#include "trace/reader.h"

namespace heapscope::test {

TEST_CASE("inspect names the largest holder and the cycles of a process that was never traced") {
  const Scratch scratch;
  const Service service({inspected_program("jobs.cpp"), "--password=hunter2"});
  const Recording inspected = inspect(scratch, service.pid);
  CHECK(says(inspected.outcome, "%          cache: "));
  check_finds_the_cycles(inspected.ask("leaks"));
  CHECK(!says(inspected.show("summary", {"--json"}), "hunter2"));
  CHECK(!absl::StrContains(read_file("/proc/" + service.pid + "/maps"), "heapscope.so"));

  check_refused(heapscope({"inspect", service.pid, "-o", inspected.trace}), "--force");
  check_refused(heapscope({"inspect", service.pid, "--for", "1s"}), "--every");
  check_refused(heapscope({"inspect", "4194304"}), "no running process");
}

TEST_CASE("inspect cuts no blocked write short and leaves no child") {
  const Scratch scratch;
  Service service({inspected_program("blocked_writer.c")});
  inspect(scratch, service.pid, {"--every", "1ms", "--for", "2ms"});
  service.child.signal(SIGUSR1);
  CHECK(says(service.child.wait(), "wrote 1048576, read 1048576, children 0"));
}

TEST_CASE("Ctrl-C ends a series of snapshots with a whole trace") {
  const Scratch scratch;
  const Service service({inspected_program("jobs.cpp"), "grow"});
  Child inspection({"heapscope", "inspect", service.pid, "-o", scratch / "t", "--every", "50ms"});
  const auto snapshots = [&] {
    const Outcome summary = heapscope({"leaks", scratch / "t", "--snapshot", "3"});
    return says(summary, "Still reachable") ? 3 : 0;
  };
  for (int tries = 0; snapshots() < 3 && tries < 600; ++tries) usleep(100'000);
  inspection.signal(SIGINT);
  CHECK(inspection.wait().status == 0);
  const trace::Reader reader(scratch / "t");
  CHECK(reader.incomplete_reason().empty());
  CHECK(reader.snapshots().size() >= 3);
}

TEST_CASE("inspect reads a process in other mount and PID namespaces through its own root") {
  const Scratch scratch;
  const std::string inside = R"(mount -t tmpfs none "$1" && cp "$0" "$1/hidden" && exec "$1/hidden")";
  const Service service(
      {"unshare", "-Urmpf", "--kill-child", "sh", "-c", inside, inspected_program("jobs.cpp"), scratch.path()});
  REQUIRE(service.pid == "1");
  const std::string outer = std::to_string(service.child.pid());
  const int pid = std::stoi(read_file("/proc/" + outer + "/task/" + outer + "/children"));
  check_finds_the_cycles(inspect(scratch, std::to_string(pid)).ask("leaks"));
  CHECK(read_file(fmt::format("/proc/{0}/task/{0}/children", pid)).empty());
}

TEST_CASE("inspect finds the keys of an untraced Redis, and no leak") {
  const Scratch scratch;
  const Redis redis(scratch);
  redis.ask({"eval", "for i = 1, 20000 do redis.call('set', 'key' .. i, string.rep('v', 500)) end", "0"});
  const Recording inspected = inspect(scratch, std::to_string(redis.server.pid()));
  INFO(inspected.outcome.output);
  CHECK(inspected.ask("leaks")["leaked_count"] == 0);
  CHECK(trace::Reader(inspected.trace).load_snapshot(0).blocks.size() > 60'000);
  CHECK(says(inspected.outcome, "(shared by server"));  // its clients point at the database too
  CHECK(redis.ask({"dbsize"}) == "20000\n");
}

}  // namespace heapscope::test
