// Calls malloc from code that has no unwind information: once from a function that keeps a frame pointer, once from one
// that leaves it alone, and then with all kinds of wrong values in it.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

typedef void* Generated(size_t size, void* (*allocate)(size_t), uintptr_t frame_pointer);

#ifdef __aarch64__
// Each is `stp x29, x30, [sp, -16]!`, perhaps a move to x29, `blr x1`, `ldp x29, x30, [sp], 16` and `ret`.
static const uint32_t kKeeps[] = {0xa9bf7bfd, 0x910003fd, 0xd63f0020, 0xa8c17bfd, 0xd65f03c0};  // mov x29, sp
static const uint32_t kLeaves[] = {0xa9bf7bfd, 0xd63f0020, 0xa8c17bfd, 0xd65f03c0};
static const uint32_t kSpoils[] = {0xa9bf7bfd, 0xaa0203fd, 0xd63f0020, 0xa8c17bfd, 0xd65f03c0};  // mov x29, x2
#else
static const uint8_t kKeeps[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd6, 0x5d, 0xc3};  // mov %rsp,%rbp; call *%rsi
static const uint8_t kLeaves[] = {0x50, 0xff, 0xd6, 0x59, 0xc3};
static const uint8_t kSpoils[] = {0x55, 0x48, 0x89, 0xd5, 0xff, 0xd6, 0x5d, 0xc3};  // mov %rdx,%rbp
#endif

enum { kPage = 4096, kStack = 16 * kPage };
static uint8_t *code, *stack;

static Generated* place(size_t offset, const void* bytes, size_t size) {
  char* function = memcpy(code + offset, bytes, size);
  __builtin___clear_cache(function, function + size);
  return (Generated*)function;
}

__attribute__((noinline)) static void call(Generated* function, size_t size) { free(function(size, malloc, 0)); }

// Its stack ends at a page that cannot be read, with readable ones beyond.
static void spoil(void) {
  Generated* spoils = place(64, kSpoils, sizeof kSpoils);
  volatile uintptr_t words[64];
  uint64_t random = 1;
  for (int round = 0; round < 20000; round++) {
    random = random * 6364136223846793005U + 1442695040888963407U;
    const uintptr_t values[] = {0,
                                random,
                                (uintptr_t)&words[(random >> 40) % 64],
                                (uintptr_t)stack + (random >> 40) % ((size_t)2 * kStack) / 8 * 8,
                                (uintptr_t)code + 70,
                                (uintptr_t)spoil + (random >> 40) % 64};
    words[(random >> 20) % 64] = values[(random >> 30) % 6];
    free(spoils(3003, malloc, values[(random >> 50) % 6]));
  }
}

int main(void) {
  code = mmap(NULL, kPage, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  call(place(0, kKeeps, sizeof kKeeps), 1001);
  call(place(32, kLeaves, sizeof kLeaves), 2002);

  stack = mmap(NULL, (size_t)2 * kStack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(stack + kStack, kPage, PROT_NONE);
  ucontext_t here, there;
  getcontext(&there);
  there.uc_stack = (stack_t){.ss_sp = stack, .ss_size = kStack};
  there.uc_link = &here;
  makecontext(&there, spoil, 0);
  swapcontext(&here, &there);

  // As a JVM does, it writes the map only at its end.
  char path[64];
  snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
  FILE* map = fopen(path, "w");
  fprintf(map, "%lx %zx keeps()\n%lx %zx leaves()\n", (uintptr_t)code, sizeof kKeeps, (uintptr_t)code + 32,
          sizeof kLeaves);
  fclose(map);
  printf("%d\n", getpid());
}
