// A bus and a pool that are still in use have stale pointers to what they handed out, and caps know their samples. None
// of that hides a forgotten unref.
// build: gcc -g -O1 $SRC -o $OUT $(pkg-config --cflags --libs gstreamer-1.0)
// case: message lost site=pass_message
// case: message type name=GstMessage persistent_count=3
// case: buffer lost site=start_pool
// case: sample lost site=make_sample count=3
// case: fixed clean
// case: fixed type name=GstSample count=3
// case: fixed refcounts name=GstSample releases=3
// case: fixed why name=GstMemory through=GstBuffer,memory
#include <gst/gst.h>

#include "../wipe_stack.h"

static GstBus* volatile bus;
static GstBufferPool* volatile pool;
static GstCaps* volatile caps;

static __attribute__((noinline)) void pass_message(gboolean leaks) {
  gst_bus_post(bus, gst_message_new_application(GST_OBJECT(bus), gst_structure_new_empty("note")));
  GstMessage* message = gst_bus_pop(bus);
  if (!leaks) gst_message_unref(message);
}

static __attribute__((noinline)) void start_pool(void) {
  GstStructure* config = gst_buffer_pool_get_config(pool);
  gst_buffer_pool_config_set_params(config, caps, 4000, 4, 4);
  gst_buffer_pool_set_config(pool, config);
  if (!gst_buffer_pool_set_active(pool, TRUE)) g_error("the pool does not start");
}

static __attribute__((noinline)) void take_buffer(gboolean leaks) {
  GstBuffer* buffer = NULL;
  gst_buffer_pool_acquire_buffer(pool, &buffer, NULL);
  if (!leaks) gst_buffer_unref(buffer);
}

static __attribute__((noinline)) void make_sample(gboolean leaks) {
  GstSample* sample = gst_sample_new(NULL, caps, NULL, NULL);
  if (!leaks) gst_sample_unref(sample);
}

int main(int argc, char** argv) {
  g_setenv("GST_REGISTRY_DISABLE", "yes", TRUE);
  gst_init(NULL, NULL);
  bus = gst_bus_new();
  pool = gst_buffer_pool_new();
  caps = gst_caps_new_empty_simple("video/x-raw");
  start_pool();
  for (int round = 0; round < 3; round++) {
    pass_message(g_str_equal(argv[1], "message"));
    take_buffer(g_str_equal(argv[1], "buffer"));
    make_sample(g_str_equal(argv[1], "sample"));
  }
  wipe_stack();
}
