// An array of a hash table may start with the type of GstStructure, as a structure does. The table still holds it.
// build: gcc -g -O1 $SRC -o $OUT $(pkg-config --cflags --libs gstreamer-1.0)
// case: kept clean
#include <gst/gst.h>

#include "../wipe_stack.h"

static GHashTable* volatile types;

int main(void) {
  g_setenv("GST_REGISTRY_DISABLE", "yes", TRUE);
  gst_init(NULL, NULL);
  types = g_hash_table_new(NULL, NULL);
  const int first_slot = 7;  // a new table's modulus
  g_hash_table_insert(types, GINT_TO_POINTER(first_slot), GSIZE_TO_POINTER(GST_TYPE_STRUCTURE));
  wipe_stack();
}
