// Pointers that an earlier user left anywhere in a large block hide no leak, and its untouched pages stay so.
// case: - lost site=site_lost count=3
#include "case.h"

#include <malloc.h>

enum { kSize = 16 << 20, kPage = 4096 };
void* volatile kept, * volatile separator;

SITE(site_lost, malloc(100))

NOINLINE void leave_pointers(void) {
  void* volatile* block = malloc(kSize);
  block[3 * kPage / 16] = site_lost();
  block[kSize / 16] = site_lost();
  block[kSize / 8 - 1] = site_lost();
  free((void*)block);
}

NOINLINE void wipe_stack(void) {
  volatile char area[8192];
  for (size_t i = 0; i < sizeof area; ++i) area[i] = 0;
}

int main(void) {
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, 1 << 30);
  void* early[3];  // so that the small blocks lie before the large one
  for (int i = 0; i < 3; ++i) kept = early[i] = malloc(100);
  separator = malloc(100);
  for (int i = 0; i < 3; ++i) free(early[i]), *(void* volatile*)&early[i] = NULL;
  leave_pointers();
  kept = malloc(kSize);

  static unsigned char resident[kSize / kPage];
  CHECK(mincore((char*)kept - (size_t)kept % kPage, kSize, resident) == 0);
  size_t touched = 0;
  for (size_t page = 0; page < sizeof resident; ++page) touched += resident[page] & 1;
  CHECK(touched < sizeof resident / 2);
  wipe_stack();
}
