// Heaps of known shapes, chosen by the argument.
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { kBlocks = 100000 };
void* volatile blocks[kBlocks];
void* volatile mapped;

#define SITE(name, size) \
  __attribute__((noinline)) static void* name(void) { return memset(malloc(size), __LINE__, size); }
SITE(site_survivor, 200)
SITE(site_passing, 200)
SITE(site_small, 40)
SITE(site_large, 100000)

__attribute__((noinline)) static void site_map(void) {
  char* pages = mmap(NULL, 16 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memset(pages, 1, 12 << 20);
  madvise(pages, 4 << 20, MADV_DONTNEED);
  for (size_t at = 12 << 20; at < 16 << 20; at += 4096) (void)*(volatile char*)(pages + at);  // only the page of zeros
  mapped = pages;
}

// One block in 16 survives, which leaves hardly a page empty.
static void* fragment(void* unused) {
  for (int i = 0; i < kBlocks; ++i) blocks[i] = i % 16 == 0 ? site_survivor() : site_passing();
  for (int i = 0; i < kBlocks; ++i) {
    if (i % 16 != 0) free(blocks[i]);
  }
  return unused;
}

static void rise_and_fall(int count) {
  for (int i = 0; i < count; ++i) blocks[i] = site_passing();
  for (int i = 0; i < count; ++i) free(blocks[i]);
}

__attribute__((noinline)) static void* site_resized(void* block) { return memset(realloc(block, 300), 1, 300); }

static void churn(void) {
  for (int i = 0; i < 1000000; ++i) free(site_resized(site_small()));
  for (int i = 0; i < 1000; ++i) free(site_large());
  for (int i = 0; i < kBlocks; ++i) blocks[i] = site_survivor();
}

int main(int count, char** arguments) {
  const char* shape = count > 1 ? arguments[1] : "";
  if (strcmp(shape, "fragments") == 0) {
    pthread_t thread;
    pthread_create(&thread, NULL, fragment, NULL);
    pthread_join(thread, NULL);
    site_map();
  } else if (strcmp(shape, "peak") == 0) {
    rise_and_fall(10000);
    rise_and_fall(50000);
    rise_and_fall(20000);
  } else {
    churn();
  }
}
