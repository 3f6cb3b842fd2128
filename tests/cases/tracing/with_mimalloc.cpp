// Linked to mimalloc and mixing the standard calls with its own, which may call each other: each block counts once.
// build: c++ -O2 -g -pthread $SRC -o $OUT -lmimalloc
// expect: site_malloc allocations=20 bytes=2000 live=1
// expect: site_new allocations=20 bytes=4000 live=2
// expect: site_mi_malloc allocations=20 bytes=6000 live=3
#include "case.h"

#include <new>

extern "C" void* mi_malloc(size_t);
extern "C" void mi_free(void*);
extern "C" bool mi_is_in_heap_region(const void*);

SITE(site_malloc, malloc(100))
SITE(site_new, operator new(200))
SITE(site_mi_malloc, mi_malloc(300))

int main() {
  for (int i = 0; i < 20; i++) {
    void *a = site_malloc(), *b = site_new(), *c = site_mi_malloc();
    CHECK(mi_is_in_heap_region(a) && mi_is_in_heap_region(b) && mi_is_in_heap_region(c));
    if (i >= 1) mi_free(a);
    if (i >= 2) operator delete(b);
    if (i >= 3) free(c);
  }
  return 0;
}
