// clang-format off
// build: clang -g -O1 -fblocks $SRC -o $OUT -lBlocksRuntime
// case: nested lost site=scenario count=4
// case: kept clean
// case: kept why name=Ledger through=kept,inner,ledger
// case: released clean option=--refcounts
// clang-format on
#include <Block.h>
#include <heapscope.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../wipe_stack.h"

static int (^volatile kept)(void);

static __attribute__((noinline)) void scenario(const char* mode) {
  __block int calls = 0;
  int* ledger = calloc(4, sizeof *ledger);
  heapscope_name(ledger, "Ledger");
  int (^inner)(void) = ^{
    return ledger[0] + ++calls;
  };
  int (^outer)(void) = Block_copy(^{
    return inner() + ++calls;
  });
  Block_release(Block_copy(outer));
  printf("%d\n", outer());
  if (strcmp(mode, "kept") == 0) kept = outer;
  if (strcmp(mode, "released") == 0) {
    Block_release(outer);
    free(ledger);
  }
}

int main(int argc, char** argv) {
  scenario(argv[1]);
  wipe_stack();
  return 0;
}
