#include <filesystem>

#include "services/service.h"
#include "support/machine.h"
#include "trace/reader.h"

namespace heapscope::test {
namespace {

// Returns the trace's path.
std::string attach_briefly(const Scratch& scratch, const std::string& pid, Arguments options = {}) {
  std::string path = scratch / "attached.heapscope";
  options.insert(options.begin(), {"attach", pid, "-o", path, "--force", "--for", "60ms"});
  const Outcome outcome = heapscope(options);
  INFO(outcome.error);
  REQUIRE(outcome.status == 0);
  CHECK(trace::Reader(path).incomplete_reason().empty());
  return path;
}

}  // namespace

TEST_CASE("a busy program can be attached to again and again, and only its real leak is found") {
  const std::string allocator = GENERATE("", "libjemalloc.so.2", "libtcmalloc_minimal.so.4", "libmimalloc.so.2");
  INFO(allocator);
  const Scratch scratch;
  Service service({service_program("busy.cpp"), "leak"}, {.environment = {"LD_PRELOAD=" + allocator}});
  attach_briefly(scratch, service.pid, {"--sample", "64KiB"});
  for (int round = 0; round < 2; ++round) {
    const std::string path = attach_briefly(scratch, service.pid);
    CHECK(trace::Reader(path).catalog().processes[0].attached);
    const nlohmann::json rows = ask("allocations", path, {"--by", "stack", "--pid", service.pid})["rows"];
    CHECK(sum_at(rows, "site_realloc", "count") > 0);
    CHECK(sum_at(rows, "site_realloc", "persistent_count") <= 2 * 202);
    CHECK(sum_at(rows, "site_new", "persistent_count") <= 52);
    const nlohmann::json leaks = ask("leaks", path, {"--pid", service.pid});
    // What it lost before this attach has no stack.
    const auto has_no_stack = [](const nlohmann::json& row) { return row["stack"].empty(); };
    CHECK(std::count_if(leaks["lost"].begin(), leaks["lost"].end(), has_no_stack) <= 2);
    CHECK(std::all_of(leaks["lost"].begin(), leaks["lost"].end(),
                      [&](const nlohmann::json& row) { return has_no_stack(row) || stack_has(row, "site_leak"); }));
    CHECK(leaks["cycles"].empty());
  }
  service.check_ends_well();
}

TEST_CASE("a library that was being loaded at the attach is not taken for one that stays") {
  const Scratch scratch;
  const std::string program =
      compile(scratch, source_path("tests/services/programs/slow_to_load.c"),
              "gcc -DLIBRARY -shared -fPIC $SRC -o slow.so; gcc -rdynamic -pthread $SRC -o $OUT");
  Service service({program}, {.folder = scratch.path()});
  attach_briefly(scratch, service.pid);  // the first attach has to wait for the loader's lock
  service.child.signal(SIGUSR1);
  service.child.wait_for_text("loading");
  Child attach({"heapscope", "attach", service.pid, "-o", scratch / "second"});
  attach.wait_for_text("tracing");
  service.child.signal(SIGUSR2);
  service.child.wait_for_text("done");
  service.check_ends_well();
  CHECK(attach.wait().status == 0);
}

TEST_CASE("a library that was replaced on disk gives no false leak and no wrong name") {
  const std::string change = GENERATE("mv new.so libpart.so", "mv libpart.so old.so; mv new.so libpart.so");
  const std::string build_id = GENERATE("sha1", "none");
  INFO(change << ", build id " << build_id);
  const Scratch scratch;
  Service service({compile(scratch, source_path("tests/services/programs/upgraded.c"), "id=" + build_id + R"(
    gcc -g -O1 -DVERSION=1 -shared -fPIC -Wl,--build-id=$id $SRC -o libpart.so
    gcc -g -O1 -DVERSION=2 -shared -fPIC -Wl,--build-id=$id $SRC -o new.so
    gcc -g -O1 $SRC -o $OUT -L. -lpart -Wl,-rpath,$PWD)")});
  output_of({"sh", "-ec", change}, {scratch.path()});
  const std::string path = attach_briefly(scratch, service.pid);
  const nlohmann::json rows = ask("allocations", path, {"--by", "stack"})["rows"];
  CHECK(!contains(rows.dump(), "unrelated_function"));
  // Only a privileged user can open a file that has no name left.
  const bool has_note = contains(ask("summary", path).dump(), "was replaced or removed");
  CHECK(contains(rows.dump(), "make_entry") != has_note);
  CHECK(!(has_note && contains(change, "old.so")));
  CHECK(ask("leaks", path)["leaked_count"] == 0);
  service.check_ends_well();
}

TEST_CASE("a free through an address that was taken before the attach is seen") {
  const std::string allocator = GENERATE("", "libjemalloc.so.2");
  INFO(allocator);
  const Scratch scratch;
  Service service({service_program("kept_free.c")}, {.environment = {"LD_PRELOAD=" + allocator}});
  const std::string path = attach_briefly(scratch, service.pid);
  const nlohmann::json rows = ask("allocations", path, {"--by", "stack"})["rows"];
  for (const char* site : {"site_heap", "site_register", "site_key"}) {
    INFO(site);
    CHECK(sum_at(rows, site, "count") > 0);
    CHECK(sum_at(rows, site, "persistent_count") <= 2);
  }
  CHECK(ask("leaks", path)["leaked_count"] == 0);
  service.check_ends_well();
}

TEST_CASE("blocked calls notice no attach, and the library's memory does not pile up") {
  const Scratch scratch;
  Service service({service_program("waiting.c")});
  const auto mappings = [&] {
    const std::string maps = output_of({"cat", "/proc/" + service.pid + "/maps"});
    return std::count(maps.begin(), maps.end(), '\n');
  };
  attach_briefly(scratch, service.pid);
  const auto before = mappings();
  for (int round = 0; round < 8; ++round) attach_briefly(scratch, service.pid);
  CHECK(mappings() < before + 8);
  service.child.wait_for_text("expired");
  service.check_ends_well();
}

TEST_CASE("an attach ends at Ctrl-C or with the process, takes marks, and admits no second one") {
  const Scratch scratch;
  Service service({service_program("waiting.c")});
  Child first({"heapscope", "attach", service.pid, "-o", scratch / "first"});
  first.wait_for_text("tracing");
  check_refused(heapscope({"attach", service.pid, "-o", scratch / "second"}), "being traced already");
  CHECK(!file_exists(scratch / "second"));
  CHECK(heapscope({"mark", service.pid}).status == 0);
  first.signal(SIGINT);
  CHECK(absl::StrContains(first.wait().error, "before the attach are only in snapshots"));
  CHECK(trace::Reader(scratch / "first").catalog().processes[0].ending == trace::Ending::kDetached);

  Child killed({"heapscope", "attach", service.pid, "-o", scratch / "killed"});
  killed.wait_for_text("tracing");
  killed.signal(SIGKILL);
  killed.wait();

  Child last({"heapscope", "attach", service.pid, "-o", scratch / "last"});
  last.wait_for_text("tracing");
  service.check_ends_well();
  CHECK(last.wait().status == 0);
  const trace::Reader reader(scratch / "last");
  CHECK(reader.catalog().processes[0].ending == trace::Ending::kExited);
  CHECK(reader.snapshots().back().cause == trace::SnapshotCause::kExit);
}

TEST_CASE("a thread that waits in dlopen when attach gives up finds its own way back") {
  const Scratch scratch;
  Service service({service_program("loader_held.c")});
  Child attach({"heapscope", "attach", service.pid, "-o", scratch / "t"});
  service.child.wait_for_text("borrowed");
  const int signal = GENERATE(SIGINT, SIGKILL);
  attach.signal(signal);
  CHECK(attach.wait().status != 0);
  service.check_ends_well();
}

TEST_CASE("a process whose C library and executable were replaced on disk can be attached to") {
  const Scratch scratch;
  std::filesystem::copy_file(libc_path(), scratch / "libc.so.6");
  std::filesystem::copy_file(service_program("waiting.c"), scratch / "waiting");
  Service service({scratch / "waiting"}, {.environment = {"LD_LIBRARY_PATH=" + scratch.path()}});
  for (const char* name : {"libc.so.6", "waiting"})
    std::filesystem::rename(scratch.write("new", "not the same"), scratch / name);
  CHECK(ask("leaks", attach_briefly(scratch, service.pid))["leaked_count"] == 0);
  service.check_ends_well();
}

TEST_CASE("what cannot be attached to is refused with the cause, and runs on") {
  const Scratch scratch;
  const std::string source = source_path("tests/services/programs/waiting.c");
  Service linked_statically({compile(scratch, source, "gcc -static -pthread $SRC -o $OUT")});
  check_refused(heapscope({"attach", linked_statically.pid, "-o", scratch / "t"}), "as a shared library");
  linked_statically.check_ends_well();

  Service service({service_program("waiting.c")});
  const std::string forbid = compile(scratch, source_path("tests/tracing/programs/forbid_ptrace.c"));
  check_refused(run({forbid, "heapscope", "attach", service.pid, "-o", scratch / "t"}), "ptrace");
  CHECK(!file_exists(scratch / "t"));
  service.check_ends_well();
}

TEST_CASE("a process of musl is refused by name, and runs on") {
  const Scratch scratch;
  Service service({compile(scratch, source_path("tests/services/programs/waiting.c"), "musl-gcc $SRC -o $OUT")});
  check_refused(heapscope({"attach", service.pid, "-o", scratch / "attached"}), "it uses musl");
  CHECK(heapscope({"inspect", service.pid, "-o", scratch / "inspected"}).status == 0);
  check_refused(heapscope({"leaks", scratch / "inspected"}), "its allocator is musl");
  service.check_ends_well();
}

TEST_CASE("Redis under load answers every request through repeated attaches") {
  const Scratch scratch;
  Redis redis(scratch);
  Child load({"redis-benchmark", "-s", redis.socket, "-t", "set,get", "-r", "1000", "-c", "4", "-l", "-q"});
  load.wait_for_text("SET");
  for (int round = 0; round < 3; ++round) {
    CHECK(ask("leaks", attach_briefly(scratch, std::to_string(redis.server.pid())))["leaked_count"] == 0);
  }
  load.signal(SIGTERM);
  CHECK(load.wait().status == 128 + SIGTERM);  // it ends by itself at the first error
  CHECK(redis.ask({"ping"}) == "PONG\n");
}

}  // namespace heapscope::test
