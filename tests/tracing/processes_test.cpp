#include <csignal>
#include <nlohmann/json.hpp>

#include "support/catch.h"
#include "support/machine.h"
#include "trace/reader.h"
#include "tracing/stages.h"

namespace heapscope::test {
namespace {

trace::Process last_process(const std::string& path) { return trace::Reader(path).catalog().processes.back(); }

TEST_CASE("summary lists a wrapper and its program, and names what could not be traced") {
  const Scratch scratch;
  const std::string lone =
      compile(scratch, scratch.write("lone.c", "int main(void) { return 5; }"), "cc -static $SRC -o $OUT");
  const Recording recording = record(scratch, {"sh", "-c", lone + "; exec " + stages() + " leak"});
  const std::string summary = recording.show("summary").output;
  CHECK(contains(summary, "stages"));
  CHECK(contains(summary, "lone"));
  CHECK(contains(summary, "statically linked"));
  CHECK(recording.ask("leaks")["leaked_bytes"] == 1234);
}

TEST_CASE("an allocator in the executable is named as untraced, and gets no verdict") {
  const Scratch scratch;
  const Recording recording =
      record(scratch, {compile(scratch, source_path("tests/tracing/programs/own_malloc.c"), "cc $SRC -o $OUT")});
  CHECK(contains(last_process(recording.trace).untraced_reason, "malloc of its own"));
  CHECK(recording.show("leaks").status == 2);
}

TEST_CASE("a descendant with its own allocator or a sanitizer runs as usual, and is named as not searched") {
  const Scratch scratch;
  const std::string own = compile(scratch, source_path("tests/tracing/programs/own_malloc.c"), "cc $SRC -o $OUT");
  const std::string sanitized = compile(scratch, scratch.write("checked.c", "int main(void) { return 5; }"),
                                        "gcc -fsanitize=address $SRC -o $OUT");
  const Recording recording =
      record(scratch, {"sh", "-c", "$0; $1; echo $?; PATH=$PWD /usr/bin/env checked; echo $?", own, sanitized});
  CHECK(recording.outcome.output == "5\n5\n");
  CHECK(recording.ask("leaks")["unjudged"].size() == 3);
  CHECK(contains(record(scratch, {sanitized}).outcome.error, "sanitizer"));
}

TEST_CASE("a program that is started through the loader keeps its names and its leaks") {
  const Scratch scratch;
  const Recording recording = record(scratch, {loader_path(), stages(), "leak"});
  CHECK(recording.ask("leaks").at("lost").at(0).at("stack").at(0).at("function") == "site_leak");
}

TEST_CASE("a child knows the blocks that it inherited, and reports only its own leaks") {
  const Scratch scratch;
  CHECK(record(scratch, {stages(), "hold", "leak", "fork", "adopt", "fork", "burst"}).ask("leaks")["leaked_bytes"] ==
        1234);
  CHECK(record(scratch, {stages(), "leak", "fork", "leak", "quit"}).ask("leaks")["leaked_bytes"] == 2 * 1234);
}

TEST_CASE("the trace says how each process ended, and blocks that were live at a kill are no leaks") {
  const Scratch scratch;
  const Recording quit = record(scratch, {stages(), "leak", "quit"});
  CHECK(last_process(quit.trace).ending == trace::Ending::kExited);
  CHECK(last_process(quit.trace).status == 7);
  CHECK(quit.ask("leaks")["leaked_count"] == 1);

  const Recording child_killed = record(scratch, {stages(), "fork", "leak", "kill"});
  CHECK(last_process(child_killed.trace).ending == trace::Ending::kSignalled);
  CHECK(last_process(child_killed.trace).status == SIGKILL);
  CHECK(child_killed.ask("leaks")["leaked_count"] == 0);

  const Recording killed = record(scratch, {stages(), "leak", "kill"});
  CHECK(killed.outcome.status == 128 + SIGKILL);
  CHECK(killed.ask("summary")["complete"] == true);
  CHECK(killed.show("leaks").status == 2);
}

TEST_CASE("record says which daemon it waits for, and an interrupt leaves a whole trace and a running daemon") {
  const Scratch scratch;
  Child recorder({"heapscope", "record", "--wait", "-o", "trace", "--", stages(), "leak", "daemon", "burst",
                  "say:ready", "wait:go", "burst", "say:finished"},
                 {.folder = scratch.path()});
  recorder.wait_for_text("ready");
  recorder.wait_for_text("waiting for stages");
  recorder.signal(SIGINT);
  CHECK(recorder.wait().status == 0);
  CHECK(ask("summary", scratch / "trace")["complete"] == true);
  CHECK(ask("leaks", scratch / "trace")["leaked_bytes"] == 1234);
  CHECK(last_process(scratch / "trace").ending == trace::Ending::kDetached);
  scratch.write("go", "");
  for (int tries = 0; tries < 6000 && !contains(recorder.output(), "finished"); ++tries) usleep(10'000);
  CHECK(contains(recorder.output(), "finished"));
}

TEST_CASE("a signal to record reaches the program") {
  const Scratch scratch;
  Child recorder({"heapscope", "record", "--", "sh", "-c",
                  "trap 'echo heard; exit 9' TERM; echo ready; while :; do sleep 0.05; done"},
                 {.folder = scratch.path()});
  recorder.wait_for_text("ready");
  recorder.signal(SIGTERM);
  const Outcome outcome = recorder.wait();
  CHECK(outcome.status == 9);
  CHECK(outcome.output == "ready\nheard\n");
}

TEST_CASE("record stops with its program, and both go on") {
  const Scratch scratch;
  // A job of a shell, since the kernel stops no process group that has no parent to continue it.
  const std::string script =
      "set -m; heapscope record -- $0 say:ready wait:go burst quit >said & "
      "until grep -q ready said; do sleep 0.01; done; kill -TSTP %1; wait $!; echo $?; "
      "touch go; bg >&2; wait -f $!; echo $?";
  CHECK(run({"bash", "-c", script, stages()}, {.folder = scratch.path()}).output ==
        std::to_string(128 + SIGTSTP) + "\n7\n");
}

TEST_CASE("a descriptor that the program closes is closed for its reader") {
  const Scratch scratch;
  const std::string script =
      "heapscope record -- sh -c 'exec 5>&- >&-; exec $0 wait:go quit' $0 5>&1 | { cat; touch go; }; exit $PIPESTATUS";
  CHECK(run({"bash", "-c", script, stages()}, {.folder = scratch.path(), .timeout = std::chrono::seconds(30)}).status ==
        7);
}

TEST_CASE("the program has the terminal, and hears Ctrl-C once") {
  const Scratch scratch;
  const Outcome outcome =
      run({"/usr/bin/python3", source_path("tests/tracing/programs/on_terminal.py"), "heapscope", "record", "--"},
          {.folder = scratch.path()});
  CHECK(contains(outcome.output, "read hello, 1 interrupts"));
}

TEST_CASE("a program behind a wrapper that makes a process group has the terminal too") {
  const Scratch scratch;
  const Outcome outcome = run({"/usr/bin/python3", source_path("tests/tracing/programs/on_terminal.py"), "heapscope",
                               "record", "--", "timeout", "100"},
                              {.folder = scratch.path()});
  check_says(outcome.output, "read hello");
}

TEST_CASE("the program starts with the user's signal mask, ignored signals and limits") {
  const Scratch scratch;
  const std::string setup = "trap '' USR1 CHLD; ulimit -Sn 100; exec ";
  const std::string show = "grep -hE '^Sig(Blk|Ign)|open files' /proc/self/status /proc/self/limits";
  CHECK(output_of({"bash", "-c", setup + "heapscope record -- " + show}, {.folder = scratch.path()}) ==
        output_of({"bash", "-c", setup + show}));
}

TEST_CASE("a parallel make gives the same files") {
  const Scratch scratch;
  scratch.write("Makefile", "VPATH = " + source_path("tests/cases/tracing") +
                                "\nall: raw_fork.o coroutines.o daemonise.o jit_frame.o\n\tcksum $^; rm $^\n");
  const std::string untraced = output_of({"make", "-sj4"}, {.folder = scratch.path()});
  const Recording recording = record(scratch, {"make", "-sj4"});
  CHECK(recording.outcome.output == untraced);
  CHECK(recording.ask("summary")["complete"] == true);
  CHECK(contains(recording.ask("summary").dump(), "cc1"));
}

TEST_CASE("Python's workers give the same result, and each has its snapshot") {
  const Scratch scratch;
  const Recording recording = record(scratch, {"/usr/bin/python3", "-c",
                                               "import multiprocessing as m\np = m.get_context('fork').Pool(3)\n"
                                               "print(sum(p.map(abs, range(-999, 0)))); p.close(); p.join()"});
  CHECK(recording.outcome.output == "499500\n");
  CHECK(trace::Reader(recording.trace).snapshots().size() == 4);
}

TEST_CASE("Redis serves a benchmark as it does untraced") {
  const Scratch scratch;
  Child server({"heapscope", "record", "-o", "trace", "--", "redis-server", "--port", "0", "--unixsocket", "socket"},
               {.folder = scratch.path()});
  server.wait_for_text("eady to accept");
  const RunOptions there = {.folder = scratch.path()};
  output_of({"redis-benchmark", "-s", "socket", "-q", "-n", "5000", "-t", "incr,lpush"}, there);
  CHECK(output_of({"redis-cli", "-s", "socket"},
                  {.folder = scratch.path(), .input = "get counter:__rand_int__\nllen mylist\nshutdown nosave\n"}) ==
        "5000\n5000\n");
  CHECK(server.wait().status == 0);
  CHECK(ask("summary", scratch / "trace")["complete"] == true);
  CHECK(ask("leaks", scratch / "trace")["leaked_count"] == 0);
}

}  // namespace
}  // namespace heapscope::test
