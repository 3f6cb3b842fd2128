// A signal handler reports pool blocks while the thread that it interrupts is, most of the time, inside a hook.
// expect: site_in_handler allocations=300 bytes=4800 live=0
// caller: site_in_handler main
#include "case.h"

#include <signal.h>
#include <sys/time.h>

__attribute__((weak)) void heapscope_pool_allocate(const void* block, size_t size);
__attribute__((weak)) void heapscope_pool_free(const void* block);

static volatile sig_atomic_t handled;

NOINLINE void site_in_handler(int signal) {
  static char pool[16];
  if (handled == 300) return;
  if (heapscope_pool_allocate) heapscope_pool_allocate(pool, sizeof pool);
  if (heapscope_pool_free) heapscope_pool_free(pool);
  handled += signal == SIGALRM;
}

int main(void) {
  const struct itimerval often = {{0, 200}, {0, 200}};
  CHECK(signal(SIGALRM, site_in_handler) != SIG_ERR && setitimer(ITIMER_REAL, &often, NULL) == 0);
  while (handled < 300) noise();
  return 0;
}
