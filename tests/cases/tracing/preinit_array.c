// Allocates from .preinit_array, before any library constructor and before libc has set environ.
// A tracer that reads its settings with getenv on the first call finds nothing.
// expect: site_preinit allocations=8 bytes=4096 live=2
// expect: site_main allocations=10 bytes=160 live=1
#include "case.h"

SITE(site_preinit, malloc(512))
SITE(site_main, malloc(16))

static void* early;
static void preinit(void) {
  BATCH(site_preinit, 7, 2);
  early = site_preinit();
}
__attribute__((section(".preinit_array"), used)) static void (*const entry)(void) = preinit;

int main(void) {
  CHECK(early);
  free(early);
  BATCH(site_main, 10, 1);
  return 0;
}
