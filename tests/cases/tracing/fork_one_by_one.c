// A server forks one child after the other. The later ones use rules that it learned from the earlier ones' hints.
// expect: site_child allocations=40 bytes=2560 live=8
// caller: site_child serve
// caller: site_child main
#include "case.h"

SITE(site_child, malloc(64))

NOINLINE void serve(void) { BATCH(site_child, 10, 2); }

int main(void) {
  for (int client = 0; client < 4; client++) {
    const pid_t child = fork();
    CHECK(child >= 0);
    if (child == 0) {
      serve();
      exit(0);
    }
    CHECK(status_of(child) == 0);
  }
  return 0;
}
