// Single blocks just above 2 GiB and 4 GiB, almost untouched, so sizes and sums need 64 bits.
// Needs a system that lets a process reserve 5 GiB.
// expect: site_over_2g allocations=3 bytes=6442450947 live=0
// expect: site_over_4g allocations=2 bytes=8589934626 live=1
#include "case.h"

SITE(site_over_2g, calloc(1, (1UL << 31) + 1))
SITE(site_over_4g, malloc((1UL << 32) + 17))

int main(void) {
  BATCH(site_over_2g, 3, 0);
  for (int i = 0; i < 2; i++) {
    char* p = site_over_4g();
    CHECK(p);
    p[(1UL << 32) + 16] = 1;
    KEEP(p);
    if (i == 0) free(p);
  }
  return 0;
}
