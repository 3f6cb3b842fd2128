// Four threads in one arena move blocks with realloc while the others take over the old address and keep it.
// Recording the old block's release after realloc has returned cancels another thread's block.
// expect: site_small allocations=20000 bytes=24000000 live=0
// expect: site_grown allocations=20000 bytes=100000000 live=0
// expect: site_kept allocations=20000 bytes=24000000 live=20000
#include "case.h"

#include <malloc.h>
#include <pthread.h>

SITE(site_small, malloc(1200))
SITE(site_kept, malloc(1200))

NOINLINE void* site_grown(void* old) {
  void* p = realloc(old, 5000);
  KEEP(p);
  return p;
}

static void* run(void* arg) {
  for (int i = 0; i < 5000; i++) {
    int* p = site_small();
    CHECK(p && site_kept());
    *p = i;
    CHECK((p = site_grown(p)) && *p == i);
    free(p);
  }
  return arg;
}

int main(void) {
  mallopt(M_ARENA_MAX, 1);
  pthread_t t[4];
  for (int i = 0; i < 4; i++) CHECK(pthread_create(&t[i], NULL, run, NULL) == 0);
  for (int i = 0; i < 4; i++) CHECK(pthread_join(t[i], NULL) == 0);
  return 0;
}
