// errno must be untouched by free and by a successful malloc, on a new thread's first call too,
// and must be ENOMEM after a failed malloc or an overflowing calloc.
// expect: site_block allocations=4000 bytes=160000 live=0
// expect: site_refused allocations=0 bytes=0 live=0
#include "case.h"

#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <stdint.h>

SITE(site_block, malloc(40))

NOINLINE void* site_refused(size_t count, size_t size) {
  void* p = count == 1 ? malloc(size) : calloc(count, size);
  KEEP(p);
  return p;
}

static void* run(void* arg) {
  for (int i = 0; i < 2000; i++) {
    errno = EDOM;
    void* p = site_block();
    CHECK(p && errno == EDOM);
    free(p);
    KEEP(i);
    CHECK(errno == EDOM);
  }
  CHECK(!site_refused(1, SIZE_MAX - 4) && errno == ENOMEM);
  errno = 0;
  CHECK(!site_refused(SIZE_MAX / 2 + 2, 2) && errno == ENOMEM);
  return arg;
}

int main(void) {
  mallopt(M_ARENA_MAX, 1); /* making a new arena could set errno by itself */
  pthread_t t;
  run(NULL);
  CHECK(pthread_create(&t, NULL, run, NULL) == 0 && pthread_join(t, NULL) == 0);
  return 0;
}
