// A million events at full speed, enough to fill any buffer, while a timer interrupts system calls 2000 times a second.
// The tracer has to wait for its reader without dropping events, giving up on EINTR or changing errno.
// expect: site_burst allocations=500000 bytes=12000000 live=50
#include "case.h"

#include <errno.h>
#include <signal.h>
#include <sys/time.h>

SITE(site_burst, malloc(24))

static void on_tick(int sig) { (void)sig; }

int main(void) {
  struct sigaction action = {.sa_handler = on_tick}; /* no SA_RESTART */
  struct itimerval on = {{0, 500}, {0, 500}}, off = {{0, 0}, {0, 0}};
  CHECK(sigaction(SIGALRM, &action, NULL) == 0 && setitimer(ITIMER_REAL, &on, NULL) == 0);
  int changed = 0;
  for (int i = 0; i < 500000; i++) {
    void* p = site_burst();
    CHECK(p);
    errno = EDOM;
    KEEP(p);
    if (i % 10000) free(p);
    KEEP(p);
    changed += errno != EDOM;
  }
  CHECK(setitimer(ITIMER_REAL, &off, NULL) == 0 && changed == 0);
  return 0;
}
