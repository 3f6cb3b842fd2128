// Kills itself with SIGKILL straight after its largest allocation, as the out-of-memory killer would.
// exit: 137
// expect: site_steady allocations=1000 bytes=88000 live=9
// expect: site_culprit allocations=1 bytes=50000000 live=1
// caller: site_culprit main
#include "case.h"

#include <signal.h>

SITE(site_steady, malloc(88))
SITE(site_culprit, malloc(50000000))

int main(void) {
  BATCH(site_steady, 1000, 9);
  CHECK(site_culprit());
  raise(SIGKILL);
  return 99;
}
