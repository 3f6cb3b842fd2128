// The loader allocates for a new thread's storage without its lock, while another thread may be unmapping a library.
// build: gcc -O1 -g -pthread $SRC -o $OUT
// case: - runs
#include "case.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>

static atomic_int is_done;

static void* reload(void* unused) {
  for (int round = 0; round < 6000; ++round) dlclose(dlopen("libm.so.6", RTLD_NOW));
  is_done = 1;
  return unused;
}

static void* nothing(void* unused) { return unused; }

int main(void) {
  pthread_t reloader, brief;
  pthread_attr_t fresh_stack;
  pthread_attr_init(&fresh_stack);
  pthread_attr_setstacksize(&fresh_stack, 64 << 20);  // too large for glibc's cache of stacks
  pthread_create(&reloader, NULL, reload, NULL);
  while (!is_done) CHECK(pthread_create(&brief, &fresh_stack, nothing, NULL) == 0 && pthread_join(brief, NULL) == 0);
  return pthread_join(reloader, NULL);
}
