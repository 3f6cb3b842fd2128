// usage: churn THREADS ALLOCATIONS LIVE
// Each thread makes its share of the allocations. First, LIVE blocks of 100 bytes are linked into a list that stays.
#include <pthread.h>
#include <stdlib.h>

static long share;
static void* volatile list;

static void* run(void* unused) {
  void* volatile recent[64] = {0};
  for (long i = 0; i < share; i++) {
    free(recent[i % 64]);
    recent[i % 64] = malloc(16 + i % 7 * 8);
  }
  for (int i = 0; i < 64; i++) free(recent[i]);
  return unused;
}

int main(int argc, char** argv) {
  static pthread_t threads[1024];
  if (argc != 4) return 2;
  const long count = strtol(argv[1], NULL, 10);
  share = strtol(argv[2], NULL, 10) / count;
  for (long live = strtol(argv[3], NULL, 10); live > 0; live--) {
    void** node = malloc(100);
    *node = list;
    list = node;
  }
  for (long i = 0; i < count; i++) pthread_create(&threads[i], NULL, run, NULL);
  for (long i = 0; i < count; i++) pthread_join(threads[i], NULL);
  return 0;
}
