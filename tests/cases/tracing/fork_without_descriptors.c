// Children that have no, one or two free descriptors are recorded, and keep those that they have.
// expect: site_child allocations=3 bytes=300 live=3
#include "case.h"

#include <fcntl.h>
#include <sys/resource.h>

SITE(site_child, malloc(100))

int main(void) {
  enum { kLimit = 32 };
  CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){kLimit, kLimit}) == 0);
  while (dup(1) >= 0) continue;
  for (int spare = 0; spare < 3; ++spare) {
    const pid_t child = fork();
    if (child == 0) {
      for (int file = 0; file < kLimit; ++file) CHECK((fcntl(file, F_GETFD) >= 0) == (file < kLimit - spare));
      _exit(site_child() == NULL);
    }
    CHECK(status_of(child) == 0);
    close(kLimit - 1 - spare);
  }
}
