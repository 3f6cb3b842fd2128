// Every kind of call reaches an allocator in the executable directly: from the program, from libraries, from threads
// and a forked child, and from a new handler that throws.
// build: c++ -std=c++17 -O1 -g -pthread $SRC -o $OUT -l:libjemalloc_pic.a
// build: c++ -std=c++17 -O1 -g -pthread -no-pie -static-libstdc++ $SRC -o $OUT -l:libtcmalloc_minimal.a
// case: - runs
// expect: site_malloc allocations=4020 bytes=402000 live=2
// expect: site_resize allocations=4 bytes=1000600 live=0
// expect: site_aligned allocations=3 bytes=768 live=0
// expect: site_library allocations=1 bytes=6 live=1
// expect: site_in_handler allocations=2 bytes=132 live=2
// expect: site_new allocations=10 bytes=1200 live=1
#include "../tracing/case.h"

#include <malloc.h>
#include <pthread.h>

#include <cstdint>
#include <new>

SITE(site_malloc, malloc(100))
SITE(site_library, strdup("hello"))
SITE(site_in_handler, malloc(66))
SITE(site_new, new char[120])

// Not every allocator has reallocarray, and then the C library's calls its realloc.
NOINLINE void site_resize() {
  auto* text = static_cast<char*>(calloc(10, 10));
  KEEP(text);
  strcpy(text, "kept");
  text = static_cast<char*>(realloc(text, 200));
  KEEP(text);
  text = static_cast<char*>(realloc(text, 1000000));
  KEEP(text);
  text = static_cast<char*>(reallocarray(text, 30, 10));
  CHECK(strcmp(text, "kept") == 0 && malloc_usable_size(text) >= 300);
  free(text);
}

NOINLINE void site_aligned() {
  void* blocks[3] = {aligned_alloc(256, 256), operator new(256, std::align_val_t(256))};
  CHECK(posix_memalign(&blocks[2], 256, 256) == 0);
  for (void*& block : blocks) KEEP(block);
  for (void* block : blocks) CHECK(reinterpret_cast<uintptr_t>(block) % 256 == 0);
  free(blocks[0]);
  operator delete(blocks[1], 256, std::align_val_t(256));
  free(blocks[2]);
}

static void* reserve;
static int handler_calls;

static void handler() {
  CHECK(site_in_handler());
  free(reserve);
  reserve = nullptr;
  if (++handler_calls == 2) throw std::bad_alloc();
}

static void* churn(void* /*unused*/) {
  BATCH(site_malloc, 1000, 0)
  return nullptr;
}

int main() {
  reserve = site_malloc();
  BATCH(site_malloc, 9, 2)
  site_resize();
  site_aligned();
  CHECK(site_library());

  pthread_t threads[4];
  for (pthread_t& thread : threads) CHECK(pthread_create(&thread, nullptr, churn, nullptr) == 0);
  const pid_t child = fork();
  if (child == 0) {
    BATCH(site_malloc, 10, 0)
    _exit(0);
  }
  for (const pthread_t thread : threads) pthread_join(thread, nullptr);
  CHECK(status_of(child) == 0);

  std::set_new_handler(handler);
  try {
    volatile size_t too_much = SIZE_MAX / 4;
    void* block = operator new(too_much);
    KEEP(block);
  } catch (const std::bad_alloc&) {
    CHECK(handler_calls == 2);
  }
  for (int i = 0; i < 10; i++) {
    char* block = static_cast<char*>(site_new());
    if (i != 0) delete[] block;
  }
}
