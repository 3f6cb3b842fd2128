// clang-format off
// build: gcc -g -O2 $SRC -o $OUT $(pkg-config --cflags --libs gio-2.0)
// build: gcc -g -O0 -no-pie $SRC -o $OUT $(pkg-config --cflags --libs gio-2.0)
// case: data cycle count=1 through=Lamp,data,spare
// case: array cycle count=1 through=Lamp,bulbs,socket weaken=socket
// case: table cycle count=1 through=Lamp,index,value
// case: store cycle count=1 through=Lamp,socket,GListStore
// case: notify cycle count=1 through=Lamp,notify,level,on_notify weaken=data
// case: watched cycle count=1 through=Lamp,socket
// case: watched cycle count=1 through=Lamp,socket option=--refcounts
// case: connected lost site=scenario
// case: weakly-known lost site=scenario
// case: parent lost site=scenario option=--refcounts
// case: floating lost site=scenario count=1
// case: controller clean
// case: bound clean
// case: toggled clean
// case: values refcounts name=Lamp retains=2 releases=3
// case: values layout name=Lamp size=56 offsets=socket:24,bulbs:32,index:40,level:48
// clang-format on
#include <gio/gio.h>

#include "../wipe_stack.h"

G_DECLARE_FINAL_TYPE(Lamp, lamp, HOME, LAMP, GInitiallyUnowned)
struct _Lamp {
  GInitiallyUnowned parent;
  gpointer socket;
  GPtrArray* bulbs;
  GHashTable* index;
  int level;
};
G_DEFINE_TYPE(Lamp, lamp, G_TYPE_INITIALLY_UNOWNED)

static void set_level(GObject* self, guint id, const GValue* value, GParamSpec* spec) {
  HOME_LAMP(self)->level = g_value_get_int(value);
}
static void get_level(GObject* self, guint id, GValue* value, GParamSpec* spec) {
  g_value_set_int(value, HOME_LAMP(self)->level);
}
static void lamp_class_init(LampClass* type) {
  G_OBJECT_CLASS(type)->set_property = set_level;
  G_OBJECT_CLASS(type)->get_property = get_level;
  g_object_class_install_property(G_OBJECT_CLASS(type), 1,
                                  g_param_spec_int("level", NULL, NULL, 0, 9, 0, G_PARAM_READWRITE));
}
static void lamp_init(Lamp* self) {}
static void on_notify(Lamp* lamp, GParamSpec* spec, Lamp* other) { other->level = lamp->level; }
static void on_toggle(gpointer wrapper, GObject* object, gboolean is_last) {}
static Lamp* new_lamp(void) { return g_object_ref_sink(g_object_new(lamp_get_type(), NULL)); }

static gpointer volatile kept;
static gpointer watcher;
static GWeakRef weak_ref;

static __attribute__((noinline)) void scenario(const char* mode) {
#define IS(name) g_str_equal(mode, name)
  if (IS("floating") || IS("values")) {
    Lamp* lamp = g_object_new(lamp_get_type(), NULL);
    if (IS("floating")) return;
    // Both references are taken and dropped inside the library.
    GValue value = G_VALUE_INIT, copy = G_VALUE_INIT;
    g_value_set_instance(g_value_init(&value, G_TYPE_OBJECT), lamp);
    g_value_copy(&value, g_value_init(&copy, G_TYPE_OBJECT));
    g_value_unset(&value);
    g_value_unset(&copy);
    g_object_unref(lamp);
    return;
  }
  Lamp* lamp = new_lamp();
  if (IS("data")) g_object_set_data_full(G_OBJECT(lamp), "spare", g_object_ref(lamp), g_object_unref);
  if (IS("array") || IS("parent")) {
    Lamp* bulb = new_lamp();
    lamp->bulbs = g_ptr_array_new_with_free_func(g_object_unref);
    g_ptr_array_add(lamp->bulbs, bulb);
    bulb->socket = IS("array") ? g_object_ref(lamp) : lamp;
  }
  if (IS("table")) {
    lamp->index = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_object_unref);
    g_hash_table_insert(lamp->index, g_strdup("self"), g_object_ref(lamp));
  }
  if (IS("store")) g_list_store_append(lamp->socket = g_list_store_new(G_TYPE_OBJECT), lamp);
  if (IS("notify")) {
    g_signal_connect_data(lamp, "notify::level", G_CALLBACK(on_notify), g_object_ref(lamp),
                          (GClosureNotify)g_object_unref, 0);
  }
  if (IS("watched")) {
    Lamp* other = lamp->socket = new_lamp();
    other->socket = g_object_ref(lamp);
  }
  if (IS("watched") || IS("weakly-known")) {
    g_set_weak_pointer(&watcher, lamp);
    g_weak_ref_set(&weak_ref, lamp);
    g_signal_connect_object(kept = new_lamp(), "notify", G_CALLBACK(on_notify), lamp, 0);
  }
  if (IS("connected")) g_signal_connect(lamp, "notify", G_CALLBACK(on_notify), lamp);
  if (IS("controller")) {
    // Only the handler's data leads to this one.
    Lamp* controller = new_lamp();
    controller->socket = kept = g_object_ref(lamp);
    g_signal_connect(lamp, "notify", G_CALLBACK(on_notify), controller);
  }
  if (IS("bound")) g_object_bind_property(kept = g_object_ref(lamp), "level", lamp->socket = new_lamp(), "level", 0);
  if (IS("toggled")) {
    gpointer* wrapper = kept = memcpy(g_new(gpointer, 1), &lamp, sizeof lamp);
    g_object_add_toggle_ref(G_OBJECT(lamp), on_toggle, wrapper);
  }
  if (!IS("connected") && !IS("weakly-known") && !IS("parent")) g_object_unref(lamp);
}

int main(int argc, char** argv) {
  scenario(argv[1]);
  wipe_stack();
  return 0;
}
