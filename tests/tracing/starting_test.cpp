#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "support/catch.h"
#include "tracing/stages.h"

namespace heapscope::test {
namespace {

TEST_CASE("a program that cannot be traced gets one line, and no trace") {
  const Scratch scratch;
  const auto check = [&](const std::string& program, int status, const std::string& cause) {
    const Recording recording = record(scratch, {program});
    check_refused(recording.outcome, cause, status);
    CHECK_FALSE(file_exists(recording.trace));
  };
  check("no-such-program", 127, "No such file");
  check(scratch.write("text", ""), 126, "Permission denied");
  const std::string lone =
      compile(scratch, scratch.write("lone.c", "int main(void) {}"), "cc -static-pie $SRC -o $OUT");
  check(lone, 2, "statically linked");
  const std::string script = scratch.write("script", "#!" + lone + "\n");
  chmod(script.c_str(), 0700);
  check(script, 2, "its interpreter");

  // To root, root's set-uid programs are ordinary ones.
  std::string privileged = "/bin/su";
  if (getuid() == 0) {
    std::filesystem::copy_file("/bin/true", privileged = scratch / "privileged");
    REQUIRE((chown(privileged.c_str(), 65534, 0) == 0 && chmod(privileged.c_str(), S_ISUID | 0755) == 0));
  }
  check(privileged, 2, "set-uid");
}

TEST_CASE("an output that cannot be written, or exists, is refused before the program runs") {
  const Scratch scratch;
  check_refused(heapscope({"record", "-o", scratch / "no/folder", "--", "echo", "ran"}), "No such file");
  check_refused(heapscope({"record", "-o", scratch.path(), "--", "echo", "ran"}), "directory");
  const std::string old = scratch.write("old", "precious");
  check_refused(heapscope({"record", "-o", old, "--", "echo", "ran"}), "--force");
  check_refused(heapscope({"record", "--force", "-o", old, "--", "no-such-program"}), "No such file", 127);
  CHECK(read_file(old) == "precious");
  CHECK(heapscope({"record", "--force", "-o", old, "--", "echo", "ran"}).output == "ran\n");
  CHECK(ask("summary", old)["complete"] == true);
}

TEST_CASE("record names the trace after the program, and ends with the peak, the leaks and the next command") {
  const Scratch scratch;
  const Outcome outcome =
      heapscope({"record", "--", "sh", "-c", "echo -n $$; exec $0 leak", stages()}, {.folder = scratch.path()});
  const std::string name = "sh." + outcome.output + ".heapscope";
  CHECK(file_exists(scratch / name));
  CHECK(contains(outcome.error, "eak"));
  CHECK(contains(outcome.error, "heapscope leaks " + name));
}

TEST_CASE("the closing lines are of a trace that was moved, and not of the file that took its name") {
  const Scratch scratch;
  const Outcome outcome = heapscope(
      {"record", "-o", "first", "--", "sh", "-c", "mv first moved; echo other >first; exec $0 leak", stages()},
      {.folder = scratch.path()});
  CHECK(contains(outcome.error, "heapscope leaks " + scratch / "moved"));
  CHECK(read_file(scratch / "first") == "other\n");
}

TEST_CASE("plain preload records a process tree, and numbers the traces of a restarted service") {
  const Scratch scratch;
  const auto preloaded = [&](const std::string& output, const std::string& options) {
    return run({"setsid", "-w", "env", "LD_PRELOAD=" + build_path("lib/libheapscope.so"), "HEAPSCOPE_OUTPUT=" + output,
                "HEAPSCOPE_OPTIONS=" + options, "sh", "-c", "$0 leak; $0 leak say:$$; true", stages()},
               {.folder = scratch.path()});
  };
  for (const std::string name : {"app.heapscope", "app.1.heapscope"}) {
    CHECK(preloaded("app.heapscope", "").error.empty());
    CHECK(ask("leaks", scratch / name)["leaked_bytes"] == 2 * 1234);
  }
  std::string pid = preloaded("%p", " --force\n").output;
  pid.pop_back();
  CHECK(ask("summary", scratch / pid)["complete"] == true);

  for (const Outcome& refused : {preloaded("no/folder", ""), preloaded("t", "--nonsense")}) {
    CHECK(refused.status == 0);
    CHECK_FALSE(refused.output.empty());
    CHECK(contains(refused.error, "runs untraced"));
  }
}

TEST_CASE("an installation works from any folder, also for a child with a cleaned environment") {
  const Scratch scratch;
  const std::string prefix = scratch / "my tools";
  output_of({"cmake", "--install", build_path(""), "--prefix", prefix});
  output_of({prefix + "/bin/heapscope", "record", "-o", scratch / "trace", "--", "env", "-i", stages(), "leak"});
  CHECK(ask("leaks", scratch / "trace")["leaked_bytes"] == 1234);
}

TEST_CASE("heapscope.h builds without the library, and reaches it also without PIE") {
  const Scratch scratch;
  const std::string source = source_path("tests/tracing/programs/with_header.c");
  for (const std::string compiler : {"cc -std=c99 -no-pie -fno-pie", "clang++ -x c++"}) {
    const std::string program =
        compile(scratch, source, compiler + " -O2 -g -Wall -Wextra -pedantic -Werror $SRC -o $OUT");
    CHECK(run({program}).status == 0);
    const Recording recording = record(scratch, {program});
    const nlohmann::json leaks = recording.ask("leaks");
    REQUIRE(leaks["cycles"].size() == 1);
    CHECK(leaks["cycles"][0]["edges"][0]["to"] == "Knot");
    CHECK(leaks["leaked_bytes"] == 32);
    CHECK(contains(recording.ask("allocations", {"--by", "type"}).dump(), "Bead"));
    CHECK(contains(recording.ask("growth").dump(), "pool in use"));
  }
}

}  // namespace
}  // namespace heapscope::test
