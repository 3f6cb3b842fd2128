// One thread allocates while holding a mutex; another waits for that mutex inside a dl_iterate_phdr callback.
// This is safe untraced, and deadlocks every time if recording an allocation needs the loader's lock.
// expect: site_under_mutex allocations=10 bytes=720 live=1
// expect: site_in_callback allocations=10 bytes=1040 live=2
// caller: site_in_callback visit
#include "case.h"

#include <link.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

SITE(site_under_mutex, malloc(72))
SITE(site_in_callback, malloc(104))

static pthread_mutex_t registry = PTHREAD_MUTEX_INITIALIZER;
static atomic_int inside;

NOINLINE int visit(struct dl_phdr_info* info, size_t size, void* data) {
  (void)info, (void)size, (void)data;
  inside = 1;
  pthread_mutex_lock(&registry);
  BATCH(site_in_callback, 10, 2);
  pthread_mutex_unlock(&registry);
  return 1;
}

static void* walker(void* arg) {
  CHECK(dl_iterate_phdr(visit, NULL) == 1);
  return arg;
}

int main(void) {
  pthread_t t;
  pthread_mutex_lock(&registry);
  CHECK(pthread_create(&t, NULL, walker, NULL) == 0);
  while (!inside) sched_yield();
  BATCH(site_under_mutex, 10, 1);
  pthread_mutex_unlock(&registry);
  CHECK(pthread_join(t, NULL) == 0);
  return 0;
}
