// Allocates large blocks of random sizes over each other, and writes to random places in them. It exits with 1 if a new
// block still holds one of those words, as it would untraced.
#define _GNU_SOURCE
#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static const uint64_t kLeftOver = 0x1122334455667788;

static void write_somewhere(uint64_t* block, size_t words, unsigned* seed) {
  const int way = rand_r(seed) % 16;
  if (way == 0) memset(block, 0, words * sizeof *block);  // resident pages that need no clearing
  const size_t reach = way < 8 ? 256 : words;
  for (int writes = rand_r(seed) % 4; writes >= 0; --writes) block[rand_r(seed) % reach] = kLeftOver;
  if (way == 1) block[words - 1] = kLeftOver;
}

int main(void) {
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, 1 << 30);
  unsigned seed = 1;
  for (int round = 0; round < 3000; ++round) {
    const size_t words = 256 + rand_r(&seed) % (512 << rand_r(&seed) % 12);
    uint64_t* volatile block = malloc(words * sizeof *block);
    // Reading a block makes its pages resident, so most are left unread.
    if (round % 16 == 0 && memmem(block, words * sizeof *block, &kLeftOver, sizeof kLeftOver) != NULL) return 1;
    write_somewhere(block, words, &seed);
    free(block);
  }
}
