// A plugin that ships its own liblzma, which libunwind needs too, gets that one.
// build: gcc -DLZMA -shared -fPIC $SRC -Wl,-soname,liblzma.so.5 -o $(dirname $OUT)/liblzma.so.5 && gcc -DPLUGIN -shared -fPIC $SRC $(dirname $OUT)/liblzma.so.5 -Wl,-rpath,'$ORIGIN' -o $OUT.so && gcc $SRC -o $OUT
// case: - runs
#include "case.h"

#include <dlfcn.h>

int lzma_newer_function(void);

#if defined(LZMA)
int lzma_newer_function(void) { return 0; }
#elif defined(PLUGIN)
int run(void) { return lzma_newer_function(); }
#else
int main(void) { CHECK(dlopen(beside_self(".so"), RTLD_NOW)); }
#endif
