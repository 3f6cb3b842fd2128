#include "launch/programs.h"

namespace heapscope::test {
namespace {

void check_no_comfort(const Recording& recording) {
  CHECK_FALSE(contains(recording.outcome.error, "no leaks"));
  CHECK_FALSE(contains(recording.show("leaks").output, "No leaks"));
  check_says(recording.show("summary").output, "Leaks       unknown");
}

TEST_CASE("a program that was killed after its last snapshot passes only if that snapshot is chosen") {
  const Scratch scratch;
  const Recording recording = record(scratch, {host(), "snapshot", "leak", "term"});
  check_says(recording.outcome.error, "killed by SIGTERM");
  check_says(recording.outcome.error, "earlier snapshot 'warm'");
  check_no_comfort(recording);
  check_refused(recording.show("check"), "--snapshot warm");
  for (const char* name : {"warm", "1", "last"}) CHECK(recording.show("check", {"--snapshot", name}).status == 0);
  CHECK(recording.show("check", {"--ignore", "leaks", "--max-peak", "1MB"}).status == 0);
}

TEST_CASE("a wrapper's clean end is no verdict on a program that was not judged") {
  const Scratch scratch;
  const std::string lone =
      compile(scratch, scratch.write("lone.c", "int main(void) { return 0; }"), "cc -static $SRC -o $OUT");
  for (const Arguments& command :
       {Arguments{"sh", "-c", "$0 leak vanish; true", host()}, {"sh", "-c", "$0; true", lone}}) {
    const Recording recording = record(scratch, command);
    check_no_comfort(recording);
    check_refused(recording.show("check"), "--process");
    CHECK(recording.show("check", {"--process", "sh"}).status == 0);
    CHECK(recording.show("check", {"--process", "*"}).status == 2);
  }
  check_refused(record(scratch, {"timeout", "60", lone}).show("check", {"--ignore", "leaks", "--max-peak", "1GB"}),
                "statically linked");
}

TEST_CASE("a program whose allocations Valgrind takes gets no verdict") {
  const Scratch scratch;
  const Recording recording = record(scratch, {"valgrind", "-q", host(), "leak"});
  check_no_comfort(recording);
  check_refused(recording.show("check"), "emulator");
}

TEST_CASE("programs that exec replaced, and forks that allocated nothing, need no verdict") {
  const Scratch scratch;
  const Recording recording = record(scratch, {"env", "sh", "-c", "env $0 idle; exec $0", host()});
  check_says(recording.outcome.error, "no leaks");
  CHECK(recording.show("check").status == 0);
  check_refused(recording.show("check", {"--process", "env"}), "exec replaced");
}

TEST_CASE("--process narrows every reading command") {
  const Scratch scratch;
  const Recording recording = record(scratch, {"sh", "-c", "$0 leak; /bin/echo; true", host()});
  CHECK(recording.show("check").status == 1);
  CHECK(recording.show("check", {"--process", "echo", "--process", "bin/*sh"}).status == 0);
  CHECK(recording.show("check", {"--process", "host", "--baseline", recording.trace}).status == 0);
  CHECK(recording.ask("summary", {"--process", "h*t"})["bytes"] == 777);
  CHECK(recording.ask("leaks", {"--process", "echo"})["leaked_bytes"] == 0);
  CHECK_FALSE(contains(recording.ask("allocations", {"--process", "echo"}).dump(), "\"lose\""));
  const Recording worse = record(scratch, {"sh", "-c", "$0 leak leak; /bin/echo; true", host()});
  CHECK(contains(recording.ask("diff", {worse.trace}).dump(), "lose"));
  CHECK_FALSE(contains(recording.ask("diff", {worse.trace, "--process", "echo"}).dump(), "lose"));
  CHECK(recording.show("report", {"--process", "host", "-o", scratch / "page"}).status == 0);
  for (const char* verb : {"summary", "leaks", "check", "objects", "growth", "resident", "report", "view"}) {
    check_refused(recording.show(verb, {"--process", "hots"}), "matches 'hots'");
  }
}

TEST_CASE("record --process traces only those programs, however they are reached") {
  const Scratch scratch;
  const Recording recording =
      record(scratch, {"bash", "-c", "(env -i $0 title fork leak); sleep 60 & sleep 0.1; kill $!", host()},
             {"--process", "host"});
  const nlohmann::json summary = recording.ask("summary");
  CHECK(summary["bytes"] == 777);
  CHECK(summary["snapshots"].size() == 2);
  CHECK(summary["not_seen"].empty());
  CHECK(recording.show("check").status == 1);

  const Recording none = record(scratch, {host(), "leak"}, {"--process", "other"});
  check_says(none.outcome.error, "no program matched --process");
  CHECK(none.show("check").status == 2);
  CHECK(none.show("check", {"--ignore", "leaks", "--max-peak", "1GB"}).status == 2);
}

TEST_CASE("a damaged trace and an unusable suppression are mentioned") {
  const Scratch scratch;
  const Recording recording = record(scratch, {host(), "leak"});
  const std::string list =
      scratch.write("list", "{\n mine\n Memcheck:Leak\n match-leak-kinds: possible\n ...\n fun:lose\n}\n");
  const Outcome verdict = recording.show("check", {"--suppressions", list});
  CHECK(verdict.status == 1);
  check_says(verdict.error, "'mine' cannot hide a leak");

  const std::string whole = read_file(recording.trace), cut = scratch.write("cut", whole.substr(0, whole.size() - 5));
  check_says(heapscope({"symbolize", cut, "--debug", host(), "-o", scratch / "copy"}).error, "incomplete");
}

}  // namespace
}  // namespace heapscope::test
