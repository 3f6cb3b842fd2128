// An executable with an allocator linked into it. Like jemalloc in rustc, it maps memory while it holds its lock.
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

enum { kArenaSize = 1 << 20 };
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char* arena;
static size_t used;

void* malloc(size_t size) {
  pthread_mutex_lock(&lock);
  if (arena == NULL) arena = mmap(NULL, kArenaSize, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  used += (size + 15) / 16 * 16;
  void* block = arena + kArenaSize - used;
  pthread_mutex_unlock(&lock);
  return block;
}
void* calloc(size_t count, size_t size) { return malloc(count * size); }
void* realloc(void* block, size_t size) { return block ? memmove(malloc(size), block, size) : malloc(size); }
void free(void* block) { (void)block; }

int main(int argc, char** argv) {
  if (strdup(argv[argc - 1]) == NULL) return 1;
  if (argc > 1) printf("%zu bytes were asked for\n", used);
}
