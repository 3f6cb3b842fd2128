// case: held clean
// case: dropped lost site=site_leaf count=200
// A heap that is searched in many parts: a table of several megabytes, a mapping as large, and a long list whose links
// go back and forth. Each leaf has one pointer, so a word that is missed where two parts meet shows as a leak.
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "../wipe_stack.h"

enum { kSlots = 600000, kLinks = 100000, kStride = 7919, kDropEvery = 6000 };
static void* volatile* volatile tables[2];
static void* volatile list;

__attribute__((noinline)) void site_leaf(void* volatile* slot) { *slot = malloc(8); }

__attribute__((noinline)) void make_list(void) {
  void*** links = malloc(kLinks * sizeof *links);
  for (long i = 0; i < kLinks; i++) links[i] = malloc(8 * (1 + i % 13));
  for (long i = 0; i < kLinks; i++) {
    const long next = i * kStride % kLinks;
    links[next][next % 13] = list;
    list = links[next];
  }
  free(links);
}

int main(int argc, char** argv) {
  const size_t size = kSlots * sizeof(void*);
  tables[0] = malloc(size);
  tables[1] = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  make_list();
  for (int i = 0; i < 2 * kSlots; i++) site_leaf(tables[i % 2] + i / 2);
  if (argc > 1 && !strcmp(argv[1], "dropped")) {
    for (int i = 0; i < kSlots; i += kDropEvery) tables[0][i] = tables[1][i] = NULL;
  }
  wipe_stack();
  return 0;
}
