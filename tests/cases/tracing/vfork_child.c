// The child of a vfork allocates in its parent's heap, fails one exec, and ends with _exit; a second one succeeds.
// expect: site_borrowed allocations=5 bytes=200 live=1
// expect: site_launched allocations=7 bytes=420 live=2
// expect: site_after allocations=10 bytes=800 live=0
#include "case.h"

SITE(site_borrowed, malloc(40))
SITE(site_launched, malloc(60))
SITE(site_after, malloc(80))

int main(int argc, char** argv) {
  (void)argv;
  if (argc > 1) {
    BATCH(site_launched, 7, 2);
    return 4;
  }
  char* self = beside_self("");
  pid_t child = vfork();
  if (child == 0) {
    BATCH(site_borrowed, 5, 1);
    execl("/nowhere", "nowhere", (char*)NULL);
    _exit(3);
  }
  CHECK(status_of(child) == 3);
  child = vfork();
  if (child == 0) _exit(execl(self, self, "launched", (char*)NULL));
  CHECK(status_of(child) == 4);
  BATCH(site_after, 10, 0);
  return 0;
}
