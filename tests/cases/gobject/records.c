// GObject's private records, which differ between versions of GLib, and globals that are weak pointers.
// clang-format off
// build: gcc -g -O2 $SRC -o $OUT $(pkg-config --cflags --libs gobject-2.0)
// build: gcc -O0 -s -no-pie -rdynamic $SRC -o $OUT $(pkg-config --cflags --libs gobject-2.0)
// case: singleton clean
// case: singleton-with-child clean
// case: singleton-set-later clean
// case: local-and-weak clean
// case: two-missing lost site=scenario
// case: weak-field lost site=scenario
// case: weak-ref lost site=scenario
// case: watched-cycle cycle count=1 through=GObject,self
// case: many-keys clean
// case: many-keys-cycle cycle count=1 through=GObject,self
// case: notified clean
// case: like-an-array clean
// case: toggled lost site=scenario
// clang-format on
#include <glib-object.h>
#include <stdlib.h>

#include "../wipe_stack.h"

static GObject* instance;
static gpointer volatile kept;
static GWeakRef weak_ref;

static void on_notify(gpointer data, GObject* object) {}
static void on_toggle(gpointer wrapper, GObject* object, gboolean is_last) {}

static __attribute__((noinline)) GObject* get_default(void) {
  if (instance == NULL) {
    instance = g_object_new(G_TYPE_OBJECT, NULL);
    g_object_add_weak_pointer(instance, (gpointer*)&instance);
  }
  return instance;
}

// The child's pointer takes no reference, yet it would explain the singleton's count.
static void add_child(GObject* parent) {
  GObject** child = g_new0(GObject*, 1);
  *child = parent;
  g_object_set_data_full(parent, "child", child, g_free);
}

__attribute__((noinline)) void scenario(const char* mode) {
#define IS(name) g_str_equal(mode, name)
  if (IS("singleton") || IS("singleton-with-child")) {
    if (get_default() != NULL && !IS("singleton")) add_child(get_default());
    return;
  }
  if (IS("like-an-array")) {
    // It has the words of an empty GPtrArray with room for two, yet what its buffer points at is in use.
    gpointer* buffer = g_new0(gpointer, 2);
    buffer[0] = g_malloc(100);
    const gsize words[] = {(gsize)buffer, (gsize)2 << 32, 1, 0};
    kept = memcpy(g_malloc(sizeof words), words, sizeof words);
    return;
  }
  GObject* object = g_object_new(G_TYPE_OBJECT, NULL);
  if (IS("two-missing")) g_object_ref(object);
  if (IS("weak-field")) g_set_weak_pointer((GObject**)(kept = g_new0(GObject*, 1)), object);
  if (IS("weak-ref")) g_weak_ref_init(&weak_ref, object);
  for (int index = 0; g_str_has_prefix(mode, "many-keys") && index < 70; index++) {
    char key[16];
    g_snprintf(key, sizeof key, "key%d", index);
    g_object_set_data(object, key, "value");
  }
  if (IS("many-keys")) kept = object;
  if (g_str_has_suffix(mode, "-cycle")) g_object_set_data_full(object, "self", object, g_object_unref);
  if (IS("singleton-set-later") || IS("two-missing") || IS("watched-cycle")) g_set_weak_pointer(&instance, object);
  if (IS("notified")) g_object_weak_ref(kept = g_object_new(G_TYPE_OBJECT, NULL), on_notify, object);
  if (IS("toggled")) {
    g_object_add_toggle_ref(object, on_toggle, memcpy(g_new(gpointer, 1), &object, sizeof object));
    g_object_unref(object);
  }
}

int main(int argc, char** argv) {
  if (g_str_equal(argv[1], "local-and-weak")) {
    GObject* local = g_object_new(G_TYPE_OBJECT, NULL);
    g_object_add_weak_pointer(local, (gpointer*)&local);
    wipe_stack();
    exit(0);
  }
  scenario(argv[1]);
  wipe_stack();
  return 0;
}
