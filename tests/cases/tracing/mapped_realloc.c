// How much of a mapped block is usable differs between versions of glibc. Its last bytes survive a move to the heap.
// case: - lost site=site_lost count=1
#include "case.h"

enum { kSize = (1 << 20) - 24 };
void* volatile passing;

SITE(site_lost, malloc(kSize))

int main(void) {
  passing = site_lost();
  char* block = memset(passing = malloc(kSize), 'x', kSize);
  const size_t page = getpagesize();
  CHECK(madvise(block + page - (size_t)block % page, 65536, MADV_DONTDUMP) == 0);  // so that mremap cannot move it
  free(passing = malloc(8 << 20));  // raises glibc's threshold for mapping
  volatile char* grown = realloc(block, 2 * (size_t)kSize);
  for (int i = 0; i < kSize; ++i) CHECK(grown[i] == 'x');
  free((void*)grown);
}
