// Aborts straight after allocating.
// exit: 134
// expect: site_last allocations=1000 bytes=56000 live=7
#include "case.h"

#include <sys/prctl.h>

SITE(site_last, malloc(56))

int main(void) {
  prctl(PR_SET_DUMPABLE, 0);
  BATCH(site_last, 1000, 7);
  abort();
}
