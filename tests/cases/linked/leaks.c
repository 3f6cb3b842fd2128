// The allocator's own tables, caches and free memory hide no leak, and what the program maps itself is still a root.
// build: cc -O2 -g -pthread $SRC -o $OUT -l:libjemalloc_pic.a -lm
// build: cc -O2 -g -pthread $SRC -o $OUT -l:libtcmalloc_minimal.a -lstdc++ -lm
// case: leak lost site=site_forgotten count=300
// case: fixed clean
#include "../tracing/case.h"
#include "../wipe_stack.h"

static void* blocks[3000];

NOINLINE void site_forgotten(int is_fixed) {
  for (int i = 0; i < 300; i++) {
    void* block = malloc(i % 100 == 0 ? 300000 : 48);
    KEEP(block);
    if (is_fixed) free(block);
  }
}

int main(int argc, char** argv) {
  void** mapped = (void**)guarded(4096);
  *mapped = malloc(48);
  for (int i = 0; i < 3000; i++) blocks[i] = malloc(48);
  for (int i = 0; i < 3000; i++) free(blocks[i]), blocks[i] = NULL;
  site_forgotten(strcmp(argv[argc - 1], "fixed") == 0);
  wipe_stack();
}
