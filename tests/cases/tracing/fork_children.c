// Three forked children free the blocks they inherited and allocate at the same addresses as each other.
// A child's free must not cancel the parent's block, and inherited blocks must not be counted again.
// expect: site_parent allocations=10 bytes=1000 live=10
// expect: site_child allocations=150 bytes=9600 live=15
// expect: site_after allocations=20 bytes=960 live=2
// caller: site_child child_work
#include "case.h"

SITE(site_parent, malloc(100))
SITE(site_child, malloc(64))
SITE(site_after, malloc(48))

static void* held[10];

NOINLINE void child_work(void) {
  for (int i = 0; i < 10; i++) free(held[i]);
  BATCH(site_child, 50, 5);
}

int main(void) {
  for (int i = 0; i < 10; i++) CHECK(held[i] = site_parent());
  pid_t pids[3];
  for (int i = 0; i < 3; i++) {
    CHECK((pids[i] = fork()) >= 0);
    if (pids[i] == 0) {
      child_work();
      exit(0);
    }
  }
  for (int i = 0; i < 3; i++) CHECK(status_of(pids[i]) == 0);
  BATCH(site_after, 20, 2);
  return 0;
}
