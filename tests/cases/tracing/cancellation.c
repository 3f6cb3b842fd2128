// Threads with a pending cancellation fill their rings many times. No hook may be the point where it takes effect.
// expect: site_before_cancel allocations=400000 bytes=9600000 live=4
// expect: site_cleanup allocations=4 bytes=200 live=0
#include "case.h"

#include <pthread.h>

SITE(site_before_cancel, malloc(24))
SITE(site_cleanup, malloc(50))

static void clean_up(void* unused) {
  (void)unused;
  free(site_cleanup());
}

static void* run(void* unused) {
  pthread_cleanup_push(clean_up, NULL);
  CHECK(pthread_cancel(pthread_self()) == 0);
  BATCH(site_before_cancel, 100000, 1);
  pthread_testcancel();
  pthread_cleanup_pop(0);
  return unused;
}

int main(void) {
  pthread_t threads[4];
  for (int i = 0; i < 4; i++) CHECK(pthread_create(&threads[i], NULL, run, NULL) == 0);
  for (int i = 0; i < 4; i++) {
    void* result;
    CHECK(pthread_join(threads[i], &result) == 0 && result == PTHREAD_CANCELED);
  }
  return 0;
}
