// Ten children are killed while they allocate in a loop, most likely in the middle of recording an event.
// What they finished earlier, and all that the parent does afterwards, must still be readable.
// expect: site_victim allocations=200 bytes=8000 live=20
// expect: site_survivor allocations=50000 bytes=2800000 live=10
#include "case.h"

#include <signal.h>

SITE(site_victim, malloc(40))
SITE(site_survivor, malloc(56))

int main(void) {
  for (int round = 0; round < 10; round++) {
    int ready[2];
    char byte;
    CHECK(pipe(ready) == 0);
    pid_t pid = fork();
    CHECK(pid >= 0);
    if (pid == 0) {
      alarm(10); /* never outlive a parent that failed */
      BATCH(site_victim, 20, 2);
      CHECK(write(ready[1], "r", 1) == 1);
      for (;;) noise();
    }
    close(ready[1]);
    CHECK(read(ready[0], &byte, 1) == 1);
    close(ready[0]);
    usleep(1000);
    CHECK(kill(pid, SIGKILL) == 0 && status_of(pid) == 128 + SIGKILL);
  }
  BATCH(site_survivor, 50000, 10);
  return 0;
}
