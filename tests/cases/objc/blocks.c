// clang-format off
// build: clang -g -O1 -fblocks $SRC -o $OUT -lBlocksRuntime
// case: loop lost site=scenario count=2
// case: fixed clean
// clang-format on
/* A copied block that a __block variable points back at, without retaining it.
 * Run:   ./blocks loop | fixed
 * Right answer:
 *   loop   The heap block and its __block cell point at each other; both leak (2 blocks).
 *          A release is missing; it is NOT a retain cycle.
 *   fixed  The copy is released. Nothing leaks.
 */
#include <Block.h>
#include <stdio.h>
#include <string.h>

#include "../wipe_stack.h"

static __attribute__((noinline)) int scenario(int fixed) {
  __block int (^countdown)(int);
  countdown = Block_copy(^(int n) {
    return n ? 1 + countdown(n - 1) : 0;
  });
  int steps = countdown(3);
  if (fixed) Block_release(countdown);
  return steps;
}

int main(int argc, char** argv) {
  int steps = scenario(argc > 1 && !strcmp(argv[1], "fixed"));
  wipe_stack();
  printf("steps %d\n", steps);
  return 0;
}
