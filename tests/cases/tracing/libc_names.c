// An executable's own malloc passes its calls on to glibc's second names.
// build: gcc -O1 -g -fno-builtin $SRC -o $OUT
// expect: site_wrapped allocations=10 bytes=1000 live=2
// expect: site_direct allocations=5 bytes=150 live=1
#include "case.h"

void* __libc_malloc(size_t size);
void* __libc_calloc(size_t count, size_t size);
void* __libc_realloc(void* block, size_t size);
void* __libc_memalign(size_t alignment, size_t size);
void* __libc_valloc(size_t size);
void* __libc_pvalloc(size_t size);
void __libc_free(void* block);

void* malloc(size_t size) { return __libc_malloc(size); }
void free(void* block) { __libc_free(block); }

SITE(site_wrapped, malloc(100))

NOINLINE void* site_direct(void) {
  __libc_free(__libc_memalign(64, 10));
  __libc_free(__libc_valloc(20));
  __libc_free(__libc_pvalloc(30));
  void* block = __libc_realloc(__libc_calloc(4, 10), 50);
  KEEP(block);
  return block;
}

int main(void) {
  BATCH(site_wrapped, 10, 2)
  CHECK(site_direct());
}
