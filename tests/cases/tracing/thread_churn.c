// 2000 short threads run, 200 alive at a time, each handing one block to the main thread.
// Per-thread buffers have to be drained and reused, and no small limit on threads may apply.
// expect: site_local allocations=6000 bytes=144000 live=0
// expect: site_result allocations=2000 bytes=80000 live=10
#include "case.h"

#include <pthread.h>

SITE(site_local, malloc(24))
SITE(site_result, malloc(40))

static pthread_barrier_t all_started;

static void* run(void* arg) {
  (void)arg;
  BATCH(site_local, 3, 0);
  pthread_barrier_wait(&all_started);
  return site_result();
}

int main(void) {
  pthread_attr_t attr;
  CHECK(pthread_attr_init(&attr) == 0 && pthread_attr_setstacksize(&attr, 256 << 10) == 0);
  CHECK(pthread_barrier_init(&all_started, NULL, 200) == 0);
  for (int wave = 0; wave < 10; wave++) {
    pthread_t t[200];
    for (int i = 0; i < 200; i++) CHECK(pthread_create(&t[i], &attr, run, NULL) == 0);
    for (int i = 0; i < 200; i++) {
      void* p;
      CHECK(pthread_join(t[i], &p) == 0 && p);
      if (i) free(p);
    }
  }
  return 0;
}
