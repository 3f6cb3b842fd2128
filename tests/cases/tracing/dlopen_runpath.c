// clang-format off
// Opens a plugin by bare name through the program's own RUNPATH.
// The loader takes the search path from the caller of dlopen, so a plain wrapper around dlopen breaks the look-up.
// build: cc -O2 -g -shared -fPIC -DPLUGIN $SRC -o $OUT.plugin.so && cc -O2 -g -pthread $SRC -Wl,--enable-new-dtags,-rpath,'$ORIGIN' -o $OUT -ldl
// expect: site_plugin allocations=12 bytes=1800 live=2
// clang-format on
#include "case.h"

#include <dlfcn.h>

#ifdef PLUGIN
SITE(site_plugin, malloc(150))
#else

int main(void) {
  void* handle = dlopen(strrchr(beside_self(".plugin.so"), '/') + 1, RTLD_NOW);
  CHECK(handle);
  void* (*make)(void) = (void* (*)(void))dlsym(handle, "site_plugin");
  CHECK(make);
  BATCH(make, 12, 2);
  return 0;
}
#endif
