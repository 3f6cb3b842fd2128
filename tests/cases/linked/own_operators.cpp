// The program's own operators put a header before each block, so they must not pass for the allocator's.
// build: c++ -O1 -g -pthread $SRC -o $OUT -l:libjemalloc_pic.a
// expect: site_new allocations=10 bytes=1160 live=0
#include "../tracing/case.h"

__attribute__((noinline)) void* operator new(size_t size) { return static_cast<char*>(malloc(size + 16)) + 16; }
__attribute__((noinline)) void operator delete(void* block) noexcept { free(static_cast<char*>(block) - 16); }

SITE(site_new, operator new(100))

int main() {
  for (int i = 0; i < 10; i++) operator delete(site_new());
}
