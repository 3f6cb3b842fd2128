// Every aligned entry point, each block written up to malloc_usable_size, and one call with an invalid alignment.
// expect: site_posix_memalign allocations=4 bytes=400 live=1
// expect: site_aligned_alloc allocations=4 bytes=2048 live=1
// expect: site_memalign allocations=4 bytes=1200 live=1
// expect: site_valloc allocations=4 bytes=2000 live=1
// expect: site_pvalloc allocations=4 bytes=32768 live=1
// expect: site_aligned_new allocations=4 bytes=4096 live=1
#include "case.h"

#include <errno.h>
#include <malloc.h>
#include <stdint.h>
#include <new>

SITE(site_aligned_alloc, aligned_alloc(256, 512))
SITE(site_memalign, memalign(128, 300))
SITE(site_valloc, valloc(500))
SITE(site_pvalloc, pvalloc(8192))
SITE(site_aligned_new, operator new(1024, std::align_val_t(512)))

NOINLINE int site_posix_memalign(void** out, size_t alignment) {
  int error = posix_memalign(out, alignment, 100);
  KEEP(error);
  return error;
}

static void use(void* p, size_t alignment, bool keep) {
  CHECK(p && (uintptr_t)p % alignment == 0);
  memset(p, 0xee, malloc_usable_size(p));
  KEEP(p);
  if (!keep) free(p);
}

int main() {
  for (int i = 0; i < 4; i++) {
    void* p = &i;
    CHECK(site_posix_memalign(&p, 24) == EINVAL && p == &i);
    CHECK(site_posix_memalign(&p, 64) == 0);
    use(p, 64, i == 0);
    use(site_aligned_alloc(), 256, i == 0);
    use(site_memalign(), 128, i == 0);
    use(site_valloc(), 4096, i == 0);
    use(site_pvalloc(), 4096, i == 0);
    p = site_aligned_new();
    CHECK((uintptr_t)p % 512 == 0);
    if (i) operator delete(p, std::align_val_t(512));
  }
  return 0;
}
