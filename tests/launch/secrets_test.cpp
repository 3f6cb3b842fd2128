#include "launch/programs.h"
#include "trace/reader.h"

namespace heapscope::test {
namespace {

// Every text of the trace that could have come from a command line.
std::string texts_of(const std::string& path) {
  const trace::Reader reader(path);
  std::string texts;
  for (const std::string& text : reader.catalog().strings) texts += text + "\n";
  for (const trace::Thread& thread : reader.catalog().threads) texts += thread.name + "\n";
  return texts + ask("summary", path).dump();
}

TEST_CASE("arguments stay out of a trace unless they are asked for") {
  const Scratch scratch;
  scratch.write("input", "");
  const Arguments command = {"env", "TOKEN=hunter2", "sh", "-c", "hunter2; $0 --key=hunter2 -phunter2 input", host()};
  const Recording recording = record(scratch, command);
  CHECK_FALSE(contains(texts_of(recording.trace), "hunter2"));
  check_says(texts_of(recording.trace), R"("--key=...","-p...","input")");
  check_says(texts_of(record(scratch, command, {"--arguments"}).trace), "TOKEN=hunter2");
}

TEST_CASE("a title stays out of the trace of a fork, and of an attach") {
  const Scratch scratch;
  CHECK_FALSE(contains(texts_of(record(scratch, {host(), "title", "thread", "fork", "thread"}).trace), "hunter2"));

  const Child service({host(), "title", "--key=hunter2", "say:ready", "wait:never"});
  const std::string pid = std::to_string(ready_pid(service));
  const RunOptions there = {.folder = scratch.path()};
  output_of({"heapscope", "attach", pid, "--for", "10ms"}, there);
  const std::string trace = scratch / ("host." + pid + ".heapscope");
  CHECK_FALSE(contains(texts_of(trace), "hunter2"));
  output_of({"heapscope", "attach", pid, "--for", "10ms", "--force", "--arguments"}, there);
  check_says(texts_of(trace), "--key=hunter2");
}

TEST_CASE("under plain preload, too, arguments stay out unless they are asked for") {
  const Scratch scratch;
  const std::string options = GENERATE("", "--arguments");
  output_of({"env", "LD_PRELOAD=" + build_path("lib/libheapscope.so"), "HEAPSCOPE_OUTPUT=" + scratch / "trace",
             "HEAPSCOPE_OPTIONS=" + options, host(), "hunter2"});
  CHECK(contains(texts_of(scratch / "trace"), "hunter2") == !options.empty());
}

TEST_CASE("a GObject key is named only if it is a constant of the program") {
  const Scratch scratch;
  const std::string program = compile(scratch, scratch.write("keys.c", R"(
    #include <glib-object.h>
    GObject* object;
    char buffer[64];
    int main(int count, char** words) {
      object = g_object_new(G_TYPE_OBJECT, NULL);
      g_snprintf(buffer, sizeof buffer, "static %s", words[1]);
      g_object_set_qdata_full(object, g_quark_from_static_string(buffer), g_malloc(10), g_free);
      g_object_set_data_full(object, words[1], g_malloc(10), g_free);
      g_object_set_data_full(object, "plain key", g_malloc(10), g_free);
    })"),
                                      "cc -g $SRC -o $OUT $(pkg-config --cflags --libs gobject-2.0)");
  const std::string texts = texts_of(record(scratch, {program, "hunter2"}).trace);
  CHECK_FALSE(contains(texts, "hunter2"));
  check_says(texts, "plain key");
}

}  // namespace
}  // namespace heapscope::test
