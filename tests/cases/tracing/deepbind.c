// A plugin opened with RTLD_DEEPBIND binds malloc and free straight to libc, past any preloaded library.
// Blocks cross the boundary both ways, and the plugin must keep preferring its own definition of whose().
// build: cc -O2 -g -shared -fPIC -DPLUGIN $SRC -o $OUT.plugin.so && cc -O2 -g -pthread -rdynamic $SRC -o $OUT -ldl
// expect: site_plugin allocations=20 bytes=4000 live=2
// expect: site_host allocations=10 bytes=3000 live=0
#include "case.h"

#include <dlfcn.h>

#ifdef PLUGIN
SITE(site_plugin, malloc(200))

NOINLINE int whose(void) { return 2; }
int release(void* p) {
  free(p);
  return whose();
}
#else

SITE(site_host, malloc(300))

NOINLINE int whose(void) { return 1; }

int main(void) {
  void* handle = dlopen(beside_self(".plugin.so"), RTLD_NOW | RTLD_DEEPBIND);
  CHECK(handle);
  void* (*make)(void) = (void* (*)(void))dlsym(handle, "site_plugin");
  int (*release)(void*) = (int (*)(void*))dlsym(handle, "release");
  CHECK(make && release);
  BATCH(make, 20, 2);
  for (int i = 0; i < 10; i++) CHECK(release(site_host()) == 2);
  return 0;
}
#endif
