// Allocates 200 frames down, where the whole stack is expected, and 20000 frames down, where only the counts are.
// expect: site_deep allocations=10 bytes=440 live=1
// expect: site_very_deep allocations=10 bytes=680 live=2
// caller: site_deep outermost
// caller: site_very_deep descend
#include "case.h"

SITE(site_deep, malloc(44))
SITE(site_very_deep, malloc(68))

NOINLINE int descend(int left, void* (*make)(void), int keep) {
  if (left == 0) {
    BATCH(make, 10, keep);
    return 0;
  }
  int depth = descend(left - 1, make, keep);
  KEEP(depth);
  return depth + 1;
}

NOINLINE void outermost(void) { CHECK(descend(200, site_deep, 1) == 200); }

int main(void) {
  outermost();
  CHECK(descend(20000, site_very_deep, 2) == 20000);
  return 0;
}
