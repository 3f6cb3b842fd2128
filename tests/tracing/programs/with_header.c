// Uses every function of heapscope.h. One object owns itself; a pool is freed with blocks still in it.
#include <heapscope.h>
#include <stdlib.h>

static void* volatile sink;

int main(void) {
  char* pool = (char*)(sink = malloc(1024));
  for (int i = 0; i < 4; i++) {
    heapscope_pool_allocate(pool + 64 * i, 48);
    heapscope_name(pool + 64 * i, "Bead");
  }
  heapscope_pool_free(pool);
  heapscope_mark("pool in use");
  heapscope_snapshot("before the knot");
  free(pool);

  void* knot = sink = malloc(32);
  heapscope_name(knot, "Knot");
  heapscope_retain(knot, knot);
  heapscope_release(knot, NULL);
  sink = NULL;
  return 0;
}
