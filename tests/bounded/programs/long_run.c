// usage: long_run churn|threads|children|marks|stacks|service TURNS
// Loses 100 blocks at its start, and then does one thing over and over.
#include <heapscope.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { kSlots = 5000 };
void* volatile table[kSlots], * volatile passing;
static unsigned seed = 1;

__attribute__((noinline)) void site_early(void) {
  for (int count = 0; count < 100; count++) passing = malloc(777);
  passing = NULL;
}

__attribute__((noinline)) void* site_churn(void* unused) {
  const int slot = rand_r(&seed) % kSlots;
  free(table[slot]);
  table[slot] = malloc(16 + rand_r(&seed) % 500);
  return unused;
}

// Each bit of `path` chooses one of two calls, so each path has a stack of its own.
__attribute__((noinline)) void descend(int depth, long path) {
  if (depth == 0) {
    site_churn(NULL);
  } else if (path % 2 == 0) {
    descend(depth - 1, path / 2);
    passing = NULL;
  } else {
    descend(depth - 1, path / 2);
    ++seed;
  }
}

static void take_turn(const char* kind, long turn) {
  if (strcmp(kind, "threads") == 0) {
    pthread_t thread = 0;
    pthread_create(&thread, NULL, site_churn, NULL);
    pthread_join(thread, NULL);
  } else if (strcmp(kind, "children") == 0) {
    if (fork() == 0) {
      site_churn(NULL);
      _exit(0);
    }
    wait(NULL);
  } else if (strcmp(kind, "stacks") == 0) {
    descend(30, turn * 2654435761);
  } else if (strcmp(kind, "service") == 0) {
    for (int request = 0; request < 2000; request++) site_churn(NULL);
    take_turn("threads", turn);
    take_turn("marks", turn);
    if (turn % 50 == 0) take_turn("children", turn);
    usleep(10000);
  } else {
    site_churn(NULL);
    if (strcmp(kind, "marks") == 0) heapscope_mark("turn");
  }
}

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  site_early();
  for (long turn = 0, turns = strtol(argv[2], NULL, 10); turn < turns; turn++) take_turn(argv[1], turn);
}
