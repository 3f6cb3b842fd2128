// Allocates below generated code that has no unwind data and keeps an unreadable address as its frame pointer.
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
#ifdef __aarch64__
  /* stp x29, x30, [sp, -16]!; mov x29, x1; blr x0; ldp x29, x30, [sp], 16; ret */
  static const uint32_t code[] = {0xa9bf7bfd, 0xaa0103fd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0};
#else
  /* push rbp; mov rbp, rsi; call rdi; pop rbp; ret */
  static const unsigned char code[] = {0x55, 0x48, 0x89, 0xf5, 0xff, 0xd7, 0x5d, 0xc3};
#endif
  char* page = guarded(4096);
  memcpy(page, code, sizeof code);
  __builtin___clear_cache(page, page + sizeof code);
  CHECK(mprotect(page, 4096, PROT_READ | PROT_EXEC) == 0);
  void (*generated)(void (*)(void), uintptr_t) = (void (*)(void (*)(void), uintptr_t))page;
  generated(callback, (uintptr_t)page + getpagesize()); /* guard page */
  generated(callback, 16);
  generated(callback, 0x7ffffffffff0);
  CHECK(calls == 3);
  return 0;
}
