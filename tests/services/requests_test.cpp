#include <sys/socket.h>
#include <sys/wait.h>

#include <filesystem>

#include "record/control/protocol.h"
#include "services/service.h"
#include "support/tools.h"
#include "trace/reader.h"

namespace heapscope::test {
namespace {

constexpr uid_t kNobody = 65534;

std::vector<std::string> mark_names(const trace::Reader& reader) {
  std::vector<std::string> names;
  for (const trace::Mark& mark : reader.catalog().marks) names.push_back(mark.name);
  return names;
}

}  // namespace

TEST_CASE("a mark or snapshot is in the trace when its command returns, and every command reads that trace") {
  const Scratch scratch;
  const std::string path = scratch / "live.heapscope";
  Service service({service_program("waiting.c")},
                  {.environment = {"LD_PRELOAD=" + build_path("lib/libheapscope.so"), "HEAPSCOPE_OUTPUT=" + path}});
  CHECK(heapscope({"mark", service.pid}).output == "Added the mark \"mark 1\" to " + path + "\n");
  CHECK(mark_names(trace::Reader(path)) == Arguments{"mark 1"});
  CHECK(heapscope({"snapshot", service.pid, "warm up"}).status == 0);

  const trace::Reader reader(path);
  CHECK(reader.is_live());
  CHECK(mark_names(reader) == Arguments{"mark 1", "warm up"});
  REQUIRE(reader.snapshots().size() == 1);
  CHECK(reader.snapshots()[0].name == "warm up");
  for (const Arguments& command :
       std::vector<Arguments>{{"summary", path},
                              {"allocations", path},
                              {"leaks", path},
                              {"check", path, "--snapshot", "warm up"},
                              {"growth", path},
                              {"resident", path},
                              {"diff", path, path},
                              {"export", path, "--format", "pprof", "-o", scratch / "out"}}) {
    const Outcome outcome = heapscope(command);
    INFO(command[0] << ": " << outcome.error);
    CHECK(outcome.status == 0);
  }
  service.check_ends_well();
  CHECK(ask("summary", path)["complete"] == true);
}

TEST_CASE("under frequent snapshots, blocking calls neither fail nor end early, and their timeouts still expire") {
  const Scratch scratch;
  Service service(
      {"heapscope", "record", "-o", scratch / "t", "--snapshot", "40ms", "--", service_program("waiting.c")});
  service.child.wait_for_text("expired");
  service.check_ends_well();
  const trace::Reader reader(scratch / "t");
  REQUIRE(reader.snapshots().size() > 2);
  CHECK(reader.snapshots()[0].cause == trace::SnapshotCause::kTimer);
  CHECK(mark_names(reader)[1] == "timer 2");
}

TEST_CASE("snapshots of threads that are busy in realloc show no false leak") {
  const Scratch scratch;
  Service service({"heapscope", "record", "-o", scratch / "t", "--", service_program("busy.cpp")});
  const std::string recorder = std::to_string(service.child.pid());
  for (int round = 0; round < 6; ++round) {
    REQUIRE(heapscope({"snapshot", round == 0 ? recorder : service.pid}).status == 0);
    CHECK(ask("leaks", scratch / "t", {"--pid", service.pid})["leaked_count"] == 0);
  }
  service.check_ends_well();
}

TEST_CASE("the snapshot near the peak holds the highest of several peaks, and only that one is kept") {
  const Scratch scratch;
  const trace::Reader reader(record(scratch, {service_program("shapes.c"), "peak"}, {"--snapshot", "peak"}).trace);
  REQUIRE(reader.snapshots().size() == 2);
  CHECK(reader.snapshots()[0].cause == trace::SnapshotCause::kPeak);
  CHECK(reader.load_snapshot(0).blocks.size() > 45'000);
  CHECK(reader.catalog().marks.empty());
}

TEST_CASE("where ptrace is forbidden, a mark works and a snapshot is refused with the remedy") {
  const Scratch scratch;
  const std::string forbid = compile(scratch, source_path("tests/tracing/programs/forbid_ptrace.c"));
  Service service({forbid, "heapscope", "record", "-o", scratch / "t", "--", service_program("waiting.c")});
  CHECK(heapscope({"mark", service.pid}).status == 0);
  check_refused(heapscope({"snapshot", service.pid}), "ptrace");
  service.check_ends_well();
}

TEST_CASE("requests that cannot be met get one clear line") {
  Service service({service_program("waiting.c")});
  check_refused(heapscope({"mark", service.pid}), "is not being traced");
  check_refused(heapscope({"mark", "self"}), "is not a process id");
  check_refused(heapscope({"snapshot", service.pid, std::string(2000, 'n')}), "at most 1024 bytes");
  check_refused(heapscope({"record", "--snapshot", "often", "--", "true"}), "'exit', an interval");
  service.check_ends_well();
  check_refused(heapscope({"mark", service.pid}), "there is no running process");
}

// Only root can act as two users.
TEST_CASE("another user can neither ask for a mark nor pass for the recorder") {
  if (geteuid() != 0) return leave_out_test("root");
  const Scratch scratch;
  std::filesystem::permissions(scratch.path(), std::filesystem::perms::others_exec, std::filesystem::perm_options::add);
  std::filesystem::copy_file(build_path("bin/heapscope"), scratch / "heapscope");
  Service traced({"heapscope", "record", "-o", scratch / "t", "--", service_program("waiting.c")});
  check_refused(run({"setpriv", "--reuid", std::to_string(kNobody), scratch / "heapscope", "mark", traced.pid}),
                "belongs to another user");
  check_refused(run({"setpriv", "--reuid", std::to_string(kNobody), scratch / "heapscope", "attach", traced.pid, "-o",
                     "/dev/null"}),
                "run heapscope as that user, or as root");
  traced.check_ends_well();
  CHECK(trace::Reader(scratch / "t").catalog().marks.empty());

  Service untraced({service_program("waiting.c")});
  sockaddr_un address;
  const socklen_t size = ::heapscope::record::fill_abstract_address(
      address, *::heapscope::record::control_prefix(std::stoi(untraced.pid)) + "0");
  REQUIRE(seteuid(kNobody) == 0);
  const Descriptor strangers(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  const bool listens =
      bind(strangers.get(), reinterpret_cast<sockaddr*>(&address), size) == 0 && listen(strangers.get(), 1000) == 0;
  REQUIRE(seteuid(0) == 0);
  REQUIRE(listens);
  check_refused(heapscope({"mark", untraced.pid, "private"}), "is not being traced");
  const Descriptor caller(accept(strangers.get(), nullptr, nullptr));
  char heard = 0;
  CHECK(recv(caller.get(), &heard, 1, 0) == 0);
}

}  // namespace heapscope::test
