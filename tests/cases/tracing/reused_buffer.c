// A buffer that is mostly used at its start is not read to its end each time. Yet no pointer survives in it.
// case: - lost site=site_lost count=40
#include "case.h"

#include <malloc.h>

enum { kWords = 1 << 17, kLost = 40 };
void* volatile kept;

SITE(site_lost, malloc(100))

NOINLINE void use_buffer(void* pointer, size_t word) {
  void* volatile* buffer = malloc(kWords * sizeof(void*));
  buffer[0] = &buffer;
  buffer[word] = pointer;
  free((void*)buffer);
}

NOINLINE void wipe_stack(void) {
  volatile char area[8192];
  for (size_t i = 0; i < sizeof area; ++i) area[i] = 0;
}

int main(void) {
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, 1 << 30);
  static void* volatile doomed[kLost];
  for (int i = 0; i < kLost; ++i) doomed[i] = site_lost();
  unsigned seed = 1;
  for (int i = 0; i < kLost; ++i) {
    for (int turns = rand_r(&seed) % 100; turns > 0; --turns) use_buffer(NULL, 1);
    use_buffer(doomed[i], 1 + rand_r(&seed) % (kWords - 1));
    doomed[i] = NULL;
  }
  kept = malloc(kWords * sizeof(void*));
  wipe_stack();
}
