// Checks that the process has one thread and no child it did not start.
// Programs that enter a user namespace, or wait for all their children, depend on this.
// expect: site_block allocations=100 bytes=6400 live=1
#include "case.h"

#include <dirent.h>
#include <errno.h>

SITE(site_block, malloc(64))

int main(void) {
  BATCH(site_block, 100, 1);
  DIR* dir = opendir("/proc/self/task");
  CHECK(dir);
  int threads = 0;
  for (struct dirent* e; (e = readdir(dir));) threads += e->d_name[0] != '.';
  closedir(dir);
  CHECK(threads == 1);
  CHECK(waitpid(-1, NULL, WNOHANG) == -1 && errno == ECHILD);
  return 0;
}
