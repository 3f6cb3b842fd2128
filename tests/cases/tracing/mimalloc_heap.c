// mimalloc frees all blocks of a heap in one call.
// build: cc -O2 -g $SRC -o $OUT -lmimalloc
// expect: site_in_heap allocations=50 bytes=3200 live=0
// expect: site_copy allocations=1 bytes=6 live=1
#include "case.h"

#include <mimalloc.h>

static mi_heap_t* heap;

SITE(site_in_heap, mi_heap_calloc(heap, 8, 8))
SITE(site_copy, mi_strdup("apple"))

int main(void) {
  CHECK(heap = mi_heap_new());
  BATCH(site_in_heap, 50, 40);
  mi_heap_destroy(heap);
  CHECK(site_copy());
  return 0;
}
