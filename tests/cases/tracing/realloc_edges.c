// realloc from null, to zero (glibc frees the block), in place and failing, and reallocarray with and without overflow.
// A null result means two things: a failed call leaves the old block live, a call with size zero does not.
// expect: site_from_null allocations=1 bytes=100 live=1
// expect: site_to_zero allocations=1 bytes=777 live=0
// expect: site_survives allocations=1 bytes=300 live=1
// expect: site_wide allocations=1 bytes=500 live=0
// expect: site_shrunk allocations=1 bytes=490 live=1
// expect: site_array allocations=2 bytes=4200 live=1
// expect: site_no_block allocations=0 bytes=0 live=0
// expect: site_empty allocations=3 bytes=0 live=1
#include "case.h"

#include <errno.h>
#include <stdint.h>

SITE(site_to_zero, malloc(777))
SITE(site_survives, malloc(300))
SITE(site_wide, malloc(500))
SITE(site_empty, malloc(0))
#define RESIZER(name)                           \
  NOINLINE void* name(void* old, size_t size) { \
    void* p = realloc(old, size);               \
    KEEP(p);                                    \
    return p;                                   \
  }
RESIZER(site_from_null)
RESIZER(site_shrunk)
RESIZER(site_no_block)

NOINLINE void* site_array(void* old, size_t count) {
  void* p = reallocarray(old, count, 20);
  KEEP(p);
  return p;
}

int main(void) {
  CHECK(site_from_null(NULL, 100));
  char* p = site_survives();
  CHECK(p);
  strcpy(p, "intact");
  CHECK(!site_no_block(p, SIZE_MAX / 4) && errno == ENOMEM && strcmp(p, "intact") == 0);
  CHECK(site_shrunk(site_wide(), 490));
  CHECK((p = site_array(NULL, 10)) && (p = site_array(p, 200)));
  errno = 0;
  CHECK(!site_array(p, SIZE_MAX / 10) && errno == ENOMEM);
  BATCH(site_empty, 3, 1);
  CHECK(!site_no_block(site_to_zero(), 0));
  return 0;
}
