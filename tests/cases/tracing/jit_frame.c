// Allocates below generated x86-64 code that has no unwind data and keeps an unreadable address in rbp.
// The stack walk may stop at that frame but must not fault.
// expect: site_below_jit allocations=30 bytes=2760 live=3
// caller: site_below_jit callback
#include "case.h"

#include <stdint.h>

SITE(site_below_jit, malloc(92))

static int calls;

NOINLINE void callback(void) {
  BATCH(site_below_jit, 10, 1);
  calls++;
}

int main(void) {
  /* push rbp; mov rbp, rsi; call rdi; pop rbp; ret */
  static const unsigned char code[] = {0x55, 0x48, 0x89, 0xf5, 0xff, 0xd7, 0x5d, 0xc3};
  char* page = guarded(4096);
  memcpy(page, code, sizeof code);
  CHECK(mprotect(page, 4096, PROT_READ | PROT_EXEC) == 0);
  void (*generated)(void (*)(void), uintptr_t) = (void (*)(void (*)(void), uintptr_t))page;
  generated(callback, (uintptr_t)page + 4096); /* guard page */
  generated(callback, 16);
  generated(callback, 0x7ffffffffff0);
  CHECK(calls == 3);
  return 0;
}
