// build: gcc -g -O1 $SRC -o $OUT $(pkg-config --cflags --libs glib-2.0)
// case: forgets lost site=site_job count=1
// case: busy clean
// case: loop clean
// forgets  A worker finishes a job without freeing it, and waits for the next. Only the worker knows its pool.
// busy     The worker is still in the job, and waits there.
// loop     A thread that runs nothing but GLib's code has the only pointer to a main loop.
#include <glib.h>

#include "../wait_until_idle.h"
#include "../wipe_stack.h"

static __attribute__((noinline)) void* site_job(void) {
  void* volatile job = g_malloc0(400);
  return job;
}

static void work(gpointer job, gpointer stays) {
  void* volatile held = job;
  if (stays) g_async_queue_pop(g_async_queue_new());
  (void)held;
}

static __attribute__((noinline)) void start(const char* mode) {
  if (g_str_equal(mode, "loop")) {
    g_thread_unref(g_thread_new("loop", (GThreadFunc)(void*)g_main_loop_run, g_main_loop_new(NULL, FALSE)));
  } else {
    g_thread_pool_push(g_thread_pool_new(work, GINT_TO_POINTER(g_str_equal(mode, "busy")), 1, TRUE, NULL), site_job(),
                       NULL);
  }
}

int main(int argc, char** argv) {
  start(argv[argc - 1]);
  wait_until_idle();
  wipe_stack();
  return 0;
}
