// A thread with the smallest stack libc allows makes its first site allocation with about 4 KiB of stack left.
// Large thread-local data, large frames or lazy symbol binding in the tracer run into the guard page.
// build: cc -O2 -g -pthread -Wl,-z,now $SRC -o $OUT
// expect: site_cramped allocations=20 bytes=1280 live=2
// caller: site_cramped cramped
#include "case.h"

#include <alloca.h>
#include <limits.h>
#include <pthread.h>
#include <stddef.h>

SITE(site_cramped, malloc(64))

NOINLINE void cramped(char* lowest) {
  ptrdiff_t left = (char*)__builtin_frame_address(0) - lowest;
  CHECK(left > 4096);
  char* filler = alloca(left - 4096);
  KEEP(filler);
  BATCH(site_cramped, 20, 2);
  KEEP(filler);
}

static pthread_barrier_t measured;
static void* lowest;

static void* run(void* arg) {
  pthread_barrier_wait(&measured);
  cramped(lowest);
  return arg;
}

int main(void) {
  pthread_attr_t attr, actual;
  pthread_t t;
  size_t size;
  CHECK(pthread_barrier_init(&measured, NULL, 2) == 0);
  CHECK(pthread_attr_init(&attr) == 0 && pthread_attr_setstacksize(&attr, PTHREAD_STACK_MIN) == 0);
  CHECK(pthread_create(&t, &attr, run, NULL) == 0);
  CHECK(pthread_getattr_np(t, &actual) == 0 && pthread_attr_getstack(&actual, &lowest, &size) == 0);
  pthread_barrier_wait(&measured);
  CHECK(pthread_join(t, NULL) == 0);
  return 0;
}
