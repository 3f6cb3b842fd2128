// Starts four copies of itself with posix_spawn, which runs no fork handlers; the copies run at the same time.
// expect: site_parent allocations=20 bytes=800 live=2
// expect: site_spawned allocations=400 bytes=38400 live=12
#include "case.h"

#include <spawn.h>

SITE(site_parent, malloc(40))
SITE(site_spawned, malloc(96))

int main(int argc, char** argv) {
  (void)argv;
  if (argc > 1) {
    BATCH(site_spawned, 100, 3);
    return 7;
  }
  BATCH(site_parent, 10, 1);
  char* args[] = {beside_self(""), "copy", NULL};
  pid_t pids[4];
  for (int i = 0; i < 4; i++) CHECK(posix_spawn(&pids[i], args[0], NULL, NULL, args, environ) == 0);
  for (int i = 0; i < 4; i++) CHECK(status_of(pids[i]) == 7);
  BATCH(site_parent, 10, 1);
  return 0;
}
