// Each argument forgets one unref of a struct of GLib's, three times. "fixed" does the same work and forgets none.
// build: gcc -g -O1 $SRC -o $OUT $(pkg-config --cflags --libs glib-2.0)
// case: source lost site=run_source
// case: source type name=GSource persistent_count=4
// case: variant lost site=use_variant
// case: variant type name=GVariant persistent_count=9
// case: bytes lost site=use_bytes
// case: bytes type name=GBytes persistent_count=6
// case: fixed clean
// case: fixed why name=GSource through=GMainContext,sources
#include <glib.h>

#include "../wipe_stack.h"

static gboolean once(gpointer unused) { return G_SOURCE_REMOVE; }

// Its context still lists a source that has run.
static __attribute__((noinline)) void run_source(gboolean leaks) {
  GSource* source = g_idle_source_new();
  g_source_set_callback(source, once, NULL, NULL);
  g_source_attach(source, NULL);
  g_main_context_iteration(NULL, TRUE);
  if (!leaks) g_source_unref(source);
}

static __attribute__((noinline)) void use_variant(gboolean leaks) {
  GVariant* pair = g_variant_new("(si)", "volume", 11);
  if (!leaks) g_variant_unref(pair);
}

static __attribute__((noinline)) void use_bytes(gboolean leaks) {
  GBytes* whole = g_bytes_new_take(g_malloc0(4000), 4000);
  GBytes* part = g_bytes_new_from_bytes(whole, 100, 100);
  g_bytes_unref(whole);
  if (!leaks) g_bytes_unref(part);
}

int main(int argc, char** argv) {
  g_timeout_add_seconds(1000, once, NULL);
  for (int round = 0; round < 3; round++) {
    run_source(g_str_equal(argv[1], "source"));
    use_variant(g_str_equal(argv[1], "variant"));
    use_bytes(g_str_equal(argv[1], "bytes"));
  }
  wipe_stack();
}
