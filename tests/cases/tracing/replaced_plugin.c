// Opens a plugin by a relative path after chdir, unloads it, and opens another file under the same name.
// clang-format off
// build: cc -O2 -g -shared -fPIC -DNAME=site_first $SRC -o $OUT.1.so && cc -O0 -g -shared -fPIC -DNAME=site_second $SRC -o $OUT.2.so && cc -O2 -g $SRC -o $OUT
// clang-format on
// expect: site_first allocations=5 bytes=500 live=1
// expect: site_second allocations=5 bytes=500 live=1
#include "case.h"

#include <dlfcn.h>
#include <sys/stat.h>

#ifdef NAME
SITE(NAME, malloc(100))
#else
static void use(const char* suffix, const char* name) {
  CHECK(link(beside_self(suffix), "plugin.so") == 0);
  void* plugin = dlopen("./plugin.so", RTLD_NOW);
  CHECK(plugin && unlink("plugin.so") == 0);
  void* (*make)(void) = (void* (*)(void))dlsym(plugin, name);
  BATCH(make, 5, 1);
  CHECK(dlclose(plugin) == 0);
}

int main(void) {
  mkdir("elsewhere", 0700);
  CHECK(chdir("elsewhere") == 0);
  use(".1.so", "site_first");
  use(".2.so", "site_second");
  return 0;
}
#endif
