// Linked to jemalloc, whose operator new and mallocx do not pass through malloc.
// Small blocks are only 8-byte aligned, and calls must still be served by jemalloc rather than libc.
// build: c++ -O2 -g -pthread $SRC -o $OUT -ljemalloc
// expect: site_malloc allocations=20 bytes=160 live=10
// expect: site_new allocations=20 bytes=4000 live=2
// expect: site_mallocx allocations=20 bytes=6000 live=3
#include "case.h"

#include <new>

extern "C" void* mallocx(size_t, int);
extern "C" void sdallocx(void*, size_t, int);
extern "C" size_t sallocx(const void*, int);

SITE(site_malloc, malloc(8))
SITE(site_new, operator new(200))
SITE(site_mallocx, mallocx(300, 0))

int main() {
  for (int i = 0; i < 20; i++) {
    void *a = site_malloc(), *b = site_new(), *c = site_mallocx();
    CHECK(a && c && sallocx(a, 0) == 8 && sallocx(b, 0) >= 200);
    if (i >= 10) free(a);
    if (i >= 2) operator delete(b, 200);
    if (i >= 3) sdallocx(c, 300, 0);
  }
  return 0;
}
