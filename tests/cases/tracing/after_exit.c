// clang-format off
// Allocates and frees in an atexit handler, in a linked library's destructor and in the final stdio flush.
// The last two run after a preloaded library's destructor.
// build: cc -O2 -g -shared -fPIC -DLIB -Wl,-soname,$(basename $OUT).lib.so $SRC -o $OUT.lib.so && cc -O2 -g -pthread $SRC $OUT.lib.so -Wl,-rpath,'$ORIGIN' -o $OUT
// expect: site_freed_late allocations=1 bytes=7000 live=0
// expect: site_atexit allocations=10 bytes=300 live=1
// expect: site_destructor allocations=10 bytes=500 live=2
// expect: site_last_flush allocations=10 bytes=700 live=3
// clang-format on
#include "case.h"

#ifdef LIB
SITE(site_destructor, malloc(50))

static void* owned;
void hand_over(void* p) { owned = p; }
int released(void) { return !owned; }
__attribute__((destructor)) static void teardown(void) {
  free(owned);
  owned = NULL;
  BATCH(site_destructor, 10, 2);
}
#else
SITE(site_freed_late, malloc(7000))
SITE(site_atexit, malloc(30))
SITE(site_last_flush, malloc(70))

void hand_over(void* p);
int released(void);
static int handler_ran;

static void handler(void) {
  BATCH(site_atexit, 10, 1);
  handler_ran = 1;
}

static ssize_t last_flush(void* cookie, const char* data, size_t size) {
  (void)cookie, (void)data;
  BATCH(site_last_flush, 10, 3);
  CHECK(handler_ran && released());
  return (ssize_t)size;
}

int main(void) {
  hand_over(site_freed_late());
  FILE* stream = fopencookie(NULL, "w", (cookie_io_functions_t){.write = last_flush});
  CHECK(stream && fputc('x', stream) == 'x' && atexit(handler) == 0);
  return 0;
}
#endif
