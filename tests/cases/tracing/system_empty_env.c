// system and popen start a shell with `environ`, which the program has cleared.
// expect: site_launched allocations=20 bytes=1200 live=4
#include "case.h"

SITE(site_launched, malloc(60))

int main(int argc, char** argv) {
  (void)argv;
  if (argc > 1) {
    BATCH(site_launched, 10, 2);
    return 0;
  }
  CHECK(clearenv() == 0 && system(beside_self(" launched")) == 0 && environ == NULL);
  FILE* pipe = popen(beside_self(" launched"), "r");
  CHECK(pipe && pclose(pipe) == 0);
  return 0;
}
