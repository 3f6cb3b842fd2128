// Lowers RLIMIT_AS so that no new mapping can be made, then allocates from a new thread out of heap reserved earlier.
// The tracer has to go on with the memory it already has.
// expect: site_limited allocations=20000 bytes=1280000 live=20
// expect: site_refused allocations=0 bytes=0 live=0
// caller: site_limited run
#include "case.h"

#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <sys/resource.h>

SITE(site_limited, malloc(64))
SITE(site_refused, malloc(256 << 20))

static pthread_barrier_t limited;

NOINLINE void* run(void* arg) {
  pthread_barrier_wait(&limited);
  BATCH(site_limited, 20000, 20);
  CHECK(!site_refused() && errno == ENOMEM);
  return arg;
}

int main(void) {
  mallopt(M_ARENA_MAX, 1);
  mallopt(M_MMAP_THRESHOLD, 8 << 20);
  mallopt(M_TRIM_THRESHOLD, 64 << 20);
  void* room = malloc(4 << 20);
  KEEP(room);
  free(room);
  pthread_t t;
  struct rlimit limit;
  CHECK(pthread_barrier_init(&limited, NULL, 2) == 0 && pthread_create(&t, NULL, run, NULL) == 0);
  CHECK(getrlimit(RLIMIT_AS, &limit) == 0);
  limit.rlim_cur = 1 << 20;
  CHECK(setrlimit(RLIMIT_AS, &limit) == 0);
  pthread_barrier_wait(&limited);
  CHECK(pthread_join(t, NULL) == 0);
  return 0;
}
