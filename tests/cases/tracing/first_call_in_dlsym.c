// clang-format off
// A linked library's constructor makes a failing dlsym call, so the first allocation of the process comes from
// inside the loader, before a preloaded library's constructor. The pending dlerror text must survive later calls.
// build: cc -O2 -g -shared -fPIC -DLIB -Wl,-soname,$(basename $OUT).lib.so $SRC -o $OUT.lib.so -ldl && cc -O2 -g -pthread $SRC $OUT.lib.so -Wl,-rpath,'$ORIGIN' -o $OUT
// expect: site_constructor allocations=100 bytes=409600 live=4
// expect: site_main allocations=10 bytes=160 live=1
// clang-format on
#include "case.h"

#include <dlfcn.h>

#ifdef LIB
SITE(site_constructor, calloc(1, 4096))

static int ok;
__attribute__((constructor)) static void setup(void) {
  CHECK(!dlsym(RTLD_DEFAULT, "nobody_defines_this"));
  BATCH(site_constructor, 100, 4);
  const char* text = dlerror();
  ok = text && strstr(text, "nobody_defines_this");
}
int error_text_survived(void) { return ok; }
#else
SITE(site_main, malloc(16))

int error_text_survived(void);

int main(void) {
  BATCH(site_main, 10, 1);
  CHECK(error_text_survived());
  return 0;
}
#endif
