// Loads a temporary copy of a plugin and deletes the copy at once, as runtimes that unpack libraries do.
// Names have to come from the mapping, an open descriptor or the build id.
// build: cc -O2 -g -shared -fPIC -DPLUGIN $SRC -o $OUT.plugin.so && cc -O2 -g -pthread $SRC -o $OUT -ldl
// expect: site_plugin allocations=16 bytes=2080 live=4
// caller: site_plugin main
#include "case.h"

#include <dlfcn.h>
#include <fcntl.h>

#ifdef PLUGIN
SITE(site_plugin, malloc(130))
#else

int main(void) {
  int from = open(beside_self(".plugin.so"), O_RDONLY);
  char *copy = beside_self(".plugin.so.XXXXXX"), chunk[4096];
  int to = mkstemp(copy);
  CHECK(from >= 0 && to >= 0);
  for (ssize_t n; (n = read(from, chunk, sizeof chunk)) > 0;) CHECK(write(to, chunk, n) == n);
  close(from);
  close(to);
  void* handle = dlopen(copy, RTLD_NOW);
  CHECK(unlink(copy) == 0 && handle);
  void* (*make)(void) = (void* (*)(void))dlsym(handle, "site_plugin");
  CHECK(make);
  BATCH(make, 16, 4);
  return 0;
}
#endif
