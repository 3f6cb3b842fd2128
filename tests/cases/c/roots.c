// build: cc -O2 -g -pthread $SRC -o $OUT
// build: cc -O2 -g -pthread $SRC -o $OUT -Wl,--no-as-needed -ljemalloc
// build: cc -O2 -g -pthread $SRC -o $OUT -Wl,--no-as-needed -ltcmalloc_minimal
// build: cc -O2 -g -pthread $SRC -o $OUT -Wl,--no-as-needed -lmimalloc
// case: held clean
// case: dropped lost site=site_dropped count=30
// case: stale lost site=site_dropped count=1
// held     Blocks held only by a global, an interior pointer, thread-local storage, a pthread key
//          and the stack of a thread that blocks every signal. None is a leak.
// dropped  The same, and a list of 30 nodes whose head is forgotten.
// stale    The only pointer to a lost block is left over in freed memory that malloc hands out again.
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void* volatile global, * volatile reused;
char* volatile interior;
__thread void* volatile per_thread;
static sem_t parked;

static void* park(void* unused) {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, NULL);
  void* volatile on_stack = malloc(300);
  per_thread = malloc(310);
  sem_post(&parked);
  while (on_stack) pause();
  return unused;
}

__attribute__((noinline)) void site_dropped(int nodes, void* volatile* last) {
  for (*last = NULL; nodes--;) {
    void** node = malloc(48);
    *node = *last;
    *last = node;
  }
}

int main(int argc, char** argv) {
  const char* mode = argc > 1 ? argv[1] : "held";
  pthread_key_t key;
  pthread_t thread;
  global = malloc(100);
  interior = (char*)malloc(200) + 72;
  per_thread = malloc(210);
  pthread_key_create(&key, NULL);
  pthread_setspecific(key, calloc(1, 220));
  sem_init(&parked, 0, 0);
  pthread_create(&thread, NULL, park, NULL);
  sem_wait(&parked);
  if (!strcmp(mode, "dropped")) {
    site_dropped(30, &reused);
    reused = NULL;
  } else if (!strcmp(mode, "stale")) {
    void* volatile* box = malloc(128);
    site_dropped(1, box + 5);
    free((void*)box);
    reused = malloc(128);
  }
  return 0;
}
