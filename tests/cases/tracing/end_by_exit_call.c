// Ends with _exit straight after allocating, so no exit handler or destructor can flush anything.
// exit: 3
// expect: site_last allocations=1000 bytes=56000 live=7
// caller: site_last main
#include "case.h"

SITE(site_last, malloc(56))

int main(void) {
  BATCH(site_last, 1000, 7);
  _exit(3);
}
