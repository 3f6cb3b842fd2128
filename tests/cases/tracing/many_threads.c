// 3000 threads are alive at once.
// expect: site_thread allocations=9000 bytes=288000 live=3000
#include "case.h"

#include <pthread.h>

enum { kThreads = 3000 };

SITE(site_thread, malloc(32))

static pthread_barrier_t all_started;

static void* run(void* unused) {
  BATCH(site_thread, 3, 1);
  pthread_barrier_wait(&all_started);
  return unused;
}

int main(void) {
  static pthread_t threads[kThreads];
  pthread_attr_t small;
  CHECK(pthread_attr_init(&small) == 0 && pthread_attr_setstacksize(&small, 128 << 10) == 0);
  CHECK(pthread_barrier_init(&all_started, NULL, kThreads) == 0);
  for (int i = 0; i < kThreads; i++) CHECK(pthread_create(&threads[i], &small, run, NULL) == 0);
  for (int i = 0; i < kThreads; i++) CHECK(pthread_join(threads[i], NULL) == 0);
  return 0;
}
