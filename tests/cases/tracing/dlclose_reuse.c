// clang-format off
// Two plugins with different frame sizes are loaded and unloaded in turn, normally at the same address.
// Cached unwind rules, stack ids or symbols from the first must not be applied to the second.
// build: cc -O2 -g -shared -fPIC -DNAME=site_alpha -DPAD=256 -DSIZE=1000 $SRC -o $OUT.a.so && cc -O2 -g -shared -fPIC -DNAME=site_omega -DPAD=2048 -DSIZE=3000 $SRC -o $OUT.b.so && cc -O2 -g -pthread $SRC -o $OUT -ldl
// expect: site_alpha allocations=30 bytes=30000 live=3
// expect: site_omega allocations=30 bytes=90000 live=3
// caller: site_alpha use_plugin
// caller: site_omega use_plugin
// clang-format on
#include "case.h"

#include <dlfcn.h>

#ifdef NAME
NOINLINE void* NAME(void) {
  char pad[PAD], *frame = pad;
  KEEP(frame);
  void* p = malloc(SIZE);
  KEEP(p);
  return p;
}
#else

NOINLINE void use_plugin(const char* suffix, const char* name) {
  void* handle = dlopen(beside_self(suffix), RTLD_NOW);
  CHECK(handle);
  void* (*make)(void) = (void* (*)(void))dlsym(handle, name);
  CHECK(make);
  BATCH(make, 10, 1);
  CHECK(dlclose(handle) == 0);
  CHECK(!dlopen(beside_self(suffix), RTLD_NOW | RTLD_NOLOAD));
}

int main(void) {
  for (volatile int i = 0; i < 6; i++) use_plugin(i & 1 ? ".b.so" : ".a.so", i & 1 ? "site_omega" : "site_alpha");
  return 0;
}
#endif
