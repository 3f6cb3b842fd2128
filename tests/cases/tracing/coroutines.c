// Eight makecontext coroutines allocate on guarded stacks filled with junk, and later resume on another thread.
// The stack pointer is outside the thread's own stack, and reading past the top of a stack faults.
// expect: site_coroutine allocations=400 bytes=33600 live=80
// caller: site_coroutine body
#include "case.h"

#include <pthread.h>
#include <ucontext.h>

SITE(site_coroutine, malloc(84))

static ucontext_t scheduler, contexts[8];
static int steps;

NOINLINE void body(int id) {
  for (;;) {
    BATCH(site_coroutine, 5, 1);
    steps++;
    CHECK(swapcontext(&contexts[id], &scheduler) == 0);
  }
}

static void* five_rounds(void* arg) {
  for (volatile int i = 0; i < 40; i++) CHECK(swapcontext(&scheduler, &contexts[i % 8]) == 0);
  return arg;
}

int main(void) {
  for (volatile int i = 0; i < 8; i++) {
    CHECK(getcontext(&contexts[i]) == 0);
    contexts[i].uc_stack.ss_sp = memset(guarded(64 << 10), 0x58, 64 << 10);
    contexts[i].uc_stack.ss_size = 64 << 10;
    makecontext(&contexts[i], (void (*)(void))body, 1, i);
  }
  five_rounds(NULL);
  pthread_t t;
  CHECK(pthread_create(&t, NULL, five_rounds, NULL) == 0 && pthread_join(t, NULL) == 0);
  CHECK(steps == 80);
  return 0;
}
