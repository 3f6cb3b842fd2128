// The main thread calls pthread_exit, after which /proc/PID/maps is empty; a worker then loads a plugin and allocates.
// The process ends when its last thread does, so one extra thread keeps it alive for ever.
// build: cc -O2 -g -shared -fPIC -DPLUGIN $SRC -o $OUT.plugin.so && cc -O2 -g -pthread $SRC -o $OUT -ldl
// expect: site_worker allocations=100 bytes=6400 live=3
// expect: site_plugin allocations=10 bytes=1400 live=1
// caller: site_plugin worker
#include "case.h"

#include <dlfcn.h>
#include <pthread.h>

#ifdef PLUGIN
SITE(site_plugin, malloc(140))
#else

SITE(site_worker, malloc(64))

static pthread_t first;

NOINLINE void* worker(void* path) {
  CHECK(pthread_join(first, NULL) == 0);
  usleep(20000);
  BATCH(site_worker, 100, 3);
  void* handle = dlopen(path, RTLD_NOW);
  CHECK(handle);
  void* (*make)(void) = (void* (*)(void))dlsym(handle, "site_plugin");
  CHECK(make);
  BATCH(make, 10, 1);
  return NULL;
}

int main(void) {
  pthread_t t;
  first = pthread_self();
  CHECK(pthread_create(&t, NULL, worker, beside_self(".plugin.so")) == 0);
  pthread_exit(NULL);
}
#endif
