// clang-format off
// build: gcc -g -O1 $SRC -o $OUT $(pkg-config --cflags --libs gobject-2.0)
// case: cycle cycle count=1 through=Beacon,partner
// case: weak clean
// case: signal cycle count=1 through=Beacon,flash
// case: signal-fixed clean
// clang-format on
/* GObject ownership cycles.
 * Run:   G_SLICE=always-malloc ./gobject_cycles MODE    (the variable matters before GLib 2.76)
 * Right answer:
 *   cycle   Two Beacons own each other through private data; both leak with ref_count 1.
 *           Prints "destroyed 0".
 *   weak    The way back is a weak pointer. Nothing leaks. Prints "destroyed 2".
 *   signal  Beacon -> handler -> GClosure -data-> same Beacon; it leaks with ref_count 1, yet
 *           stays reachable from GLib's global handler table. Prints "destroyed 0".
 *   signal-fixed  Connected with g_signal_connect_object. Prints "destroyed 1".
 */
#include <glib-object.h>
#include <stdio.h>

#include "../wipe_stack.h"

G_DECLARE_FINAL_TYPE(Beacon, beacon, COAST, BEACON, GObject)
struct _Beacon {
  GObject parent;
  int channel;
};
typedef struct {
  Beacon* partner;
  Beacon* watched;
} BeaconPrivate;
G_DEFINE_TYPE_WITH_PRIVATE(Beacon, beacon, G_TYPE_OBJECT)

static int destroyed;

static void beacon_finalize(GObject* object) {
  BeaconPrivate* priv = beacon_get_instance_private(COAST_BEACON(object));
  g_clear_weak_pointer(&priv->watched);
  g_clear_object(&priv->partner);
  destroyed++;
  G_OBJECT_CLASS(beacon_parent_class)->finalize(object);
}
static void beacon_class_init(BeaconClass* cls) {
  G_OBJECT_CLASS(cls)->finalize = beacon_finalize;
  g_signal_new("flash", beacon_get_type(), G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE, 0);
}
static void beacon_init(Beacon* self) { self->channel = 16; }
static void on_flash(Beacon* sender, gpointer data) { COAST_BEACON(data)->channel++; }
static void drop_data(gpointer data, GClosure* closure) { g_object_unref(data); }

static __attribute__((noinline)) void scenario(const char* mode) {
  Beacon* north = g_object_new(beacon_get_type(), NULL);
  if (g_str_equal(mode, "signal")) {
    g_signal_connect_data(north, "flash", G_CALLBACK(on_flash), g_object_ref(north), drop_data, 0);
  } else if (g_str_equal(mode, "signal-fixed")) {
    g_signal_connect_object(north, "flash", G_CALLBACK(on_flash), north, 0);
  } else {
    Beacon* south = g_object_new(beacon_get_type(), NULL);
    BeaconPrivate *n = beacon_get_instance_private(north), *s = beacon_get_instance_private(south);
    n->partner = south;
    if (g_str_equal(mode, "cycle"))
      s->partner = g_object_ref(north);
    else
      g_set_weak_pointer(&s->watched, north);
  }
  g_signal_emit_by_name(north, "flash");
  g_object_unref(north);
}

int main(int argc, char** argv) {
  scenario(argc > 1 ? argv[1] : "cycle");
  wipe_stack();
  printf("destroyed %d\n", destroyed);
  return 0;
}
