#include <nlohmann/json.hpp>

#include "support/cases.h"
#include "support/catch.h"
#include "support/checks.h"
#include "support/recording.h"

namespace heapscope::test {
namespace {

using Json = nlohmann::json;

constexpr const char* kBuild = "gcc -g -O1 $SRC -o $OUT $(pkg-config --cflags --libs gio-2.0)";

TEST_CASE("GObject") { check_cases("gobject"); }

TEST_CASE("private data is in the layout, before the instance") {
  const Scratch scratch;
  const std::string program = compile(scratch, source_path("tests/cases/gobject/cycles.c"), kBuild);
  const Json layout = record(scratch, {program, "cycle"}).ask("layout", {"Beacon"});
  CHECK(layout["size"] == 32);
  CHECK(layout["requested_size"] == 48);
  CHECK(layout["fields"][0]["name"] == "partner");
  CHECK(layout["fields"][0]["offset"] == -16);
}

TEST_CASE("a key that the program made stays out of the trace") {
  const Scratch scratch;
  const std::string source = scratch.write("keys.c", R"(
    #include <glib-object.h>
    int main(void) {
      GObject* object = g_object_new(G_TYPE_OBJECT, NULL);
      g_object_set_data_full(object, g_getenv("KEY"), object, g_object_unref);
    })");
  const Json leaks = record(scratch, {compile(scratch, source, kBuild)}, {}, {"KEY=hunter2"}).ask("leaks");
  REQUIRE(leaks["cycles"].size() == 1);
  CHECK(contains(leaks["cycles"][0]["weaken"]["field"], "quark"));
  CHECK(!contains(leaks.dump(), "hunter2"));
}

TEST_CASE("a record with an unknown layout gets a note, and what it points at is not lost") {
  const Scratch scratch;
  const std::string source = scratch.write("odd.c", R"(
    #include <glib-object.h>
    GObject* kept;
    int main(int argc, char** argv) {
      g_object_set_data(kept = g_object_new(G_TYPE_OBJECT, NULL), "text", g_strdup("held"));
      guint32* count_and_capacity = (guint32*)((gsize)kept->qdata & ~(gsize)7);
      if (argc > 1) count_and_capacity[0] = 0, count_and_capacity[1] = 1000;
    })");
  const std::string program = compile(scratch, source, kBuild);
  CHECK(!contains(record(scratch, {program}).ask("summary").dump(), "does not know"));
  const Recording recording = record(scratch, {program, "changed"});
  CHECK(contains(recording.ask("summary").dump(), "GObject's lists of data have a layout"));
  CHECK(recording.ask("leaks")["leaked_count"] == 0);
}

TEST_CASE("the array of quarks that GLib abandons is no leak") {
  const Scratch scratch;
  const std::string source = scratch.write("quarks.c", R"(
    #include <gio/gio.h>
    int main(void) {
      for (int index = 0; index < 5000; index++) g_quark_from_static_string(g_strdup_printf("quark %d", index));
      return g_type_name(G_TYPE_OBJECT) == NULL;
    })");
  CHECK(record(scratch, {compile(scratch, source, kBuild)}).ask("leaks")["leaked_count"] == 0);
}

TEST_CASE("libgobject is patched when a program with threads loads it") {
  const Scratch scratch;
  const std::string plugin = compile(scratch, source_path("tests/cases/gobject/references.c"),
                                     std::string(kBuild) + " -shared -fPIC -Dmain=run");
  const std::string host = compile(scratch, scratch.write("host.c", R"(
    #include <dlfcn.h>
    #include <pthread.h>
    #include <unistd.h>
    static void* idle(void* unused) { pause(); return unused; }
    int main(int argc, char** argv) {
      pthread_t thread;
      pthread_create(&thread, 0, idle, 0);
      return ((int (*)(int, char**))dlsym(dlopen(argv[1], RTLD_NOW), "run"))(argc - 1, argv + 1);
    })"));
  const Json counts = record(scratch, {host, plugin, "values"}, {"--refcounts=Lamp"}).ask("refcounts");
  int retains = 0;
  for (const Json& row : counts["rows"]) retains += row["retains"].get<int>();
  CHECK(retains == 2);
}

TEST_CASE("the stack with the most unpaired refs of a mini object comes first") {
  const Scratch scratch;
  const std::string source = scratch.write("caps.c", R"(
    #include <gst/gst.h>
    __attribute__((noinline)) static void on_frame(GstCaps* caps) { gst_caps_ref(caps); }
    __attribute__((noinline)) static void play(void) {
      GstCaps* caps = gst_caps_ref(gst_caps_new_empty_simple("video/x-raw"));
      for (volatile int frame = 0; frame < 5; frame++) on_frame(caps);
      gst_caps_unref(caps);
    }
    int main(void) { gst_init(NULL, NULL); play(); })");
  const std::string program =
      compile(scratch, source, "gcc -g -O1 $SRC -o $OUT $(pkg-config --cflags --libs gstreamer-1.0)");
  const Json leaks = record(scratch, {program}, {"--refcounts=GstCaps"}, {"GST_REGISTRY_DISABLE=yes"}).ask("leaks");
  const Json caps = row_of(leaks["lost"], "type", "GstCaps");
  CHECK(caps["unreleased"] == 6);
  check_says(caps["unpaired_retains"].at(0).dump(), "on_frame");
}

TEST_CASE("where slices hide the objects, the trace names the variable to set") {
  const Scratch scratch;
  const std::string program = compile(scratch, source_path("samples/signal_cycle.c"), kBuild);
  const Recording recording = record(scratch, {"env", "-u", "G_SLICE", program});
  const bool has_slices = run({"pkg-config", "--atleast-version=2.76", "glib-2.0"}).status != 0;
  CHECK(contains(recording.ask("summary").dump(), "G_SLICE=always-malloc") == has_slices);
  CHECK(recording.ask("leaks")["cycles"].size() == (has_slices ? 0 : 1));
}

TEST_CASE("real programs run unchanged and have no cycle") {
  const Arguments command =
      GENERATE(Arguments{"gio", "list", "-l", source_path("samples")},
               Arguments{"gst-launch-1.0", "-q", "videotestsrc", "num-buffers=20", "!", "queue", "!", "fakesink"});
  const Scratch scratch;
  const Arguments environment{"GST_REGISTRY=" + scratch / "registry"};
  const Outcome plain = run(command, {.environment = environment});
  const Recording recording = record(scratch, command, {"--refcounts"}, environment);
  CHECK(recording.outcome.status == 0);
  CHECK(recording.outcome.output == plain.output);
  CHECK(recording.ask("leaks")["cycles"].empty());
  CHECK(!recording.ask("refcounts")["rows"].empty());
}

}  // namespace
}  // namespace heapscope::test
