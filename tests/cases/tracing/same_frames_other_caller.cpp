// Two callers with equal frames reach one function at the same stack pointer, and leave by exception and by longjmp.
// Only the outer return addresses tell their stacks apart.
// expect: site_thrower allocations=100 bytes=3000 live=0
// expect: site_jumper allocations=100 bytes=7000 live=0
// caller: site_thrower main
// caller: site_jumper main
#include "case.h"

#include <csetjmp>

static std::jmp_buf landing;

NOINLINE void shared_leaf(size_t size) {
  void* block = malloc(size);
  KEEP(block);
  free(block);
}

NOINLINE void site_jumper() {
  shared_leaf(70);
  std::longjmp(landing, 1);
}

NOINLINE void leave_by_exception() { throw 1; }

NOINLINE void site_thrower() {
  shared_leaf(30);
  asm volatile("");
}

int main() {
  for (volatile int i = 0; i < 100; i = i + 1) {
    if (setjmp(landing) == 0) site_jumper();
    try {
      site_thrower();
      leave_by_exception();
    } catch (int) {
    }
  }
}
