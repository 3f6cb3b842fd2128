// Forks with the bare clone system call, so no fork handler runs.
// The child starts with a copy of the tracer's private state and the same shared mappings and descriptors.
// expect: site_before allocations=10 bytes=320 live=0
// expect: site_child allocations=2000 bytes=128000 live=7
// expect: site_parent allocations=2000 bytes=128000 live=3
#include "case.h"

#include <signal.h>
#include <sys/syscall.h>

SITE(site_before, malloc(32))
SITE(site_child, malloc(64))
SITE(site_parent, malloc(64))

int main(void) {
  BATCH(site_before, 10, 0);
  pid_t pid = (pid_t)syscall(SYS_clone, SIGCHLD, 0L, 0L, 0L, 0L);
  CHECK(pid >= 0);
  if (pid == 0) {
    BATCH(site_child, 2000, 7);
    _exit(0);
  }
  BATCH(site_parent, 2000, 3);
  CHECK(status_of(pid) == 0);
  return 0;
}
