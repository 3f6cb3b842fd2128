// case: held clean
// case: unmapped lost site=site_held count=7
// Blocks that only memory of the program's own mapping holds. One mapping and one block are far larger than the
// machine's memory, and nearly untouched.
#define _GNU_SOURCE
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { kPage = 4096, kPrivate = MAP_PRIVATE | MAP_ANONYMOUS, kWritable = PROT_READ | PROT_WRITE };
static const size_t kHuge = (size_t)64 << 30, kLarge = (size_t)1 << 30;
static void* volatile* volatile large;

__attribute__((noinline)) void site_held(void* volatile* slot) { *slot = malloc(64); }

int main(int argc, char** argv) {
  void** own = mmap(NULL, kPage, kWritable, kPrivate, -1, 0);
  void** unhooked = (void**)syscall(SYS_mmap, NULL, kPage, kWritable, kPrivate, -1, 0);
  void** shared = mmap(NULL, kPage, kWritable, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  void** sealed = mmap(NULL, kPage, kWritable, kPrivate, -1, 0);
  void** huge = mmap(NULL, kHuge, kWritable, kPrivate | MAP_NORESERVE, -1, 0);
  large = malloc(kLarge);
  void** grown = (void**)(((uintptr_t)sbrk(2 * kPage) + kPage) & ~(uintptr_t)7);
  if (huge == MAP_FAILED || !large) return 99;

  site_held(own + 3);
  site_held(unhooked + 4);
  site_held(shared + 5);
  site_held(sealed + 6);
  site_held(huge + kHuge / 16);
  site_held(large + kLarge / 16);
  site_held(grown);
  mprotect(sealed, kPage, PROT_READ);

  if (argc > 1 && !strcmp(argv[1], "unmapped")) {
    munmap(own, kPage);
    munmap(unhooked, kPage);
    munmap(shared, kPage);
    munmap(sealed, kPage);
    munmap(huge, kHuge);
    large[kLarge / 16] = NULL;
    *(void* volatile*)grown = NULL;
  }
  return 0;
}
