// A handler for a signal the program raises itself allocates on an alternate stack that has guard pages at both ends.
// The stack walk must cross the signal frame back to the ordinary stack.
// expect: site_handler allocations=20 bytes=1520 live=10
// caller: site_handler interrupted
#include "case.h"

#include <signal.h>

SITE(site_handler, malloc(76))

static volatile sig_atomic_t handled;

static void handler(int sig) {
  (void)sig;
  stack_t now;
  CHECK(sigaltstack(NULL, &now) == 0 && (now.ss_flags & SS_ONSTACK));
  BATCH(site_handler, 2, 1);
  handled++;
}

NOINLINE void interrupted(void) { CHECK(raise(SIGUSR1) == 0); }

int main(void) {
  stack_t stack = {.ss_sp = guarded(64 << 10), .ss_size = 64 << 10};
  struct sigaction action = {.sa_handler = handler, .sa_flags = SA_ONSTACK};
  CHECK(sigaltstack(&stack, NULL) == 0 && sigaction(SIGUSR1, &action, NULL) == 0);
  for (int i = 0; i < 10; i++) interrupted();
  CHECK(handled == 10);
  return 0;
}
