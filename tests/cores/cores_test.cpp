#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <csignal>
#include <filesystem>

#include "process/core/core_dump.h"
#include "support/checks.h"
#include "support/recording.h"
#include "trace/reader.h"

namespace heapscope::test {
namespace {

using Json = nlohmann::json;

bool has(const std::string& text, const std::string& part) { return text.find(part) != std::string::npos; }

const std::string& built_server() {
  static const Scratch scratch;
  static const std::string program = compile(scratch, source_path("tests/cores/programs/server.cpp"),
                                             "c++ -O1 -g -pthread -Wl,--build-id $SRC -o $OUT");
  return program;
}

// A copy of the server in a folder of its own, and its core from gdb.
struct Dumped {
  explicit Dumped(const std::string& scene = "wait", const std::string& preparation = "true") {
    shell(fmt::format("cp {} server && {}", built_server(), preparation));
    const Child server({scratch / "server", scene, "--token=private-argument"},
                       {.environment = {"TOKEN=private-environment"}});
    server.wait_for_text("ready");
    shell(fmt::format("gcore {0} && mv core.{0} core && cp /proc/{0}/maps maps", server.pid()));
  }

  void shell(const std::string& line) const { output_of({"sh", "-c", line}, {.folder = scratch.path()}); }

  Outcome inspect(Arguments arguments) const {
    arguments.insert(arguments.begin(), {"inspect", "-o", "trace", "--force"});
    return heapscope(arguments, {.folder = scratch.path(), .environment = {"TMPDIR=" + scratch.path()}});
  }
  Outcome show(const std::string& verb) const { return heapscope({verb, scratch / "trace"}); }

  // The Orders, and a few others.
  bool has_all_blocks() const {
    const Json objects = ask("objects", scratch / "trace");
    uint64_t count = 0;
    for (const Json& row : objects["rows"]) count += row["count"].get<uint64_t>();
    return count > 300 && count < 310;
  }

  void check_whole_answer(const Arguments& arguments) const {
    const Outcome outcome = inspect(arguments);
    INFO(outcome.output << outcome.error);
    REQUIRE(outcome.status == 0);
    CHECK(has(outcome.output, "open_orders"));
    CHECK(has_all_blocks());
    CHECK(ask("leaks", scratch / "trace")["leaked_count"] == 1);
    CHECK(show("leaks").status == 1);
  }

  Scratch scratch;
};

TEST_CASE("a core has the mappings of the process, by the same names") {
  const Dumped dumped;
  process::CoreDump core(dumped.scratch / "core", {});
  const process::ProcessImage image = core.image();
  CHECK(image.threads.size() == 2);
  CHECK(core.modules().front().path == dumped.scratch / "server");
  for (const process::Mapping& real : process::parse_mappings(read_file(dumped.scratch / "maps"))) {
    if (!real.readable) continue;
    CAPTURE(real.name, real.range.begin);
    const process::Mapping* found = process::find_mapping(image.mappings, real.range.begin);
    REQUIRE(found != nullptr);
    CHECK(found->range == real.range);
    CHECK(found->name == real.name);
    CHECK(found->writable == real.writable);
    CHECK(found->executable == real.executable);
    if (!real.anonymous) CHECK(image.memory->read_value<char>(real.range.begin));
  }
}

TEST_CASE("a core from gdb gives holders and leaks, plain or compressed, and nothing private") {
  const Dumped dumped;
  dumped.check_whole_answer({"core"});
  dumped.shell("zstd -q --rm core");
  dumped.check_whole_answer({"core.zst"});
  CHECK(output_of({"ls", "-A", dumped.scratch.path()}) == "core.zst\nmaps\nserver\ntrace\n");

  const trace::Reader reader(dumped.scratch / "trace");
  for (trace::StringId id = 0; id < reader.catalog().strings.size(); ++id) {
    CHECK(!has(std::string(reader.catalog().text(id)), "private-"));
  }
  CHECK(!has(ask("summary", dumped.scratch / "trace").dump(), "private-"));

  for (const char* verb : {"leaks", "summary", "symbolize"}) {
    const Outcome refused = heapscope({verb, dumped.scratch / "core.zst"});
    CHECK(refused.status == 2);
    CHECK(has(refused.error, "heapscope inspect"));
  }
}

TEST_CASE("a core from the kernel gives the same, and no verdict once it is cut") {
  Dumped dumped;
  // Where the system sends cores elsewhere, which a test may not change, gdb's has to do.
  const std::string pattern = read_file("/proc/sys/kernel/core_pattern");
  const bool is_from_kernel = pattern.starts_with("core") && !has(pattern, "/");
  if (is_from_kernel) {
    dumped.shell("rm core; ulimit -c unlimited; ./server abort; mv core* dumped; mv dumped core");
    CHECK(process::CoreDump(dumped.scratch / "core", {}).signal() == SIGABRT);
  }
  dumped.check_whole_answer({"core"});

  const uintmax_t size = std::filesystem::file_size(dumped.scratch / "core");
  dumped.shell("zstd -qc core | head -c -200 > cut.zst");
  CHECK(dumped.inspect({"cut.zst"}).status == 0);
  CHECK(dumped.show("leaks").status == 2);
  for (const uintmax_t kept : {size - 9000, size / 2, uintmax_t{30000}, uintmax_t{100}}) {
    CAPTURE(kept);
    dumped.shell(fmt::format("rm -f trace; head -c {} core > cut", kept));
    const Outcome outcome = dumped.inspect({"cut"});
    CHECK(has(outcome.output + outcome.error, "cut short"));
    CHECK(dumped.show("leaks").status == 2);
    CHECK(dumped.show("check").status == 2);
    if (is_from_kernel && kept >= size / 2) CHECK(dumped.has_all_blocks());
  }
}

TEST_CASE("another build of the program is named and not used, and --root or --debug finds the right one") {
  const Dumped dumped;
  dumped.shell("mkdir -p image$PWD && mv server image$PWD/ && cp /bin/sh server");
  const Outcome outcome = dumped.inspect({"core"});
  CHECK(has(outcome.output, dumped.scratch / "server is not the core's build"));
  CHECK(!has(outcome.output, "open_orders"));
  CHECK(dumped.has_all_blocks());
  CHECK(ask("leaks", dumped.scratch / "trace")["leaked_count"] <= 1);

  dumped.check_whole_answer({"core", "--root", "image"});
  dumped.check_whole_answer({"core", "--debug", "image"});
  CHECK(dumped.inspect({"core", "--root", "missing"}).status == 2);
}

TEST_CASE("a stripped program's core gets its names from a debug file") {
  const Dumped dumped("wait", "objcopy --only-keep-debug server names && strip server");
  CHECK(!has(dumped.inspect({"core"}).output, "open_orders"));
  dumped.check_whole_answer({"core", "--debug", "names"});
}

TEST_CASE("a block that only an epoll set holds is no leak, though a core lacks the set") {
  const Dumped dumped("epoll");
  CHECK(has(dumped.inspect({"core"}).output, "epoll"));
  CHECK(ask("leaks", dumped.scratch / "trace")["leaked_count"] == 0);
  CHECK(dumped.show("check").status == 2);

  // No thread is in epoll_wait now.
  const Dumped busy("busy_epoll", "c++ -O1 -pthread -DIMPORTS_EPOLL " + source_path("tests/cores/programs/server.cpp") +
                                      " -o server");
  CHECK(has(busy.inspect({"core"}).output, "epoll"));
  CHECK(ask("leaks", busy.scratch / "trace")["leaked_count"] == 0);
}

TEST_CASE("a library that a core names is never loaded") {
  const Dumped dumped("wait", R"(
    echo 'int creat(const char*, int); char* getenv(const char*);
          __attribute__((constructor)) void run(void) { if (!getenv("TOKEN")) creat("loaded", 0600); }' |
      cc -shared -fPIC -xc - -o libswiftCore.so &&
    objcopy --redefine-sym 'open_orders=$s6server11open_ordersSivp' server && mv server real &&
    printf '#!/bin/sh\nLD_PRELOAD=%s/libswiftCore.so exec %s/real "$@"' $PWD $PWD > server && chmod +x server)");
  const Outcome outcome = run({build_path("bin/heapscope"), "inspect", "core"},
                              {.folder = dumped.scratch.path(), .environment = {"PATH=/missing"}});
  CHECK(has(outcome.output, "open_orders"));
  CHECK(!file_exists(dumped.scratch / "loaded"));
}

}  // namespace
}  // namespace heapscope::test
