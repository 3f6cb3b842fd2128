// Allocates through frames of varying size, realigned frames and frame pointers, in a seeded random order, on two
// threads. With the argument `few` it does less of that, and with a number it allocates once at that depth.
#include "../../cases/tracing/case.h"

#include <alloca.h>
#include <pthread.h>

static void descend(unsigned* seed, int depth);

NOINLINE void varying(unsigned* seed, int depth) {
  char* room = alloca(16 * (size_t)(rand_r(seed) % 4 + 1));
  KEEP(room);
  descend(seed, depth);
  KEEP(room);
}

NOINLINE void realigned(unsigned* seed, int depth) {
  _Alignas(64) char line[64];
  char *start = line, *room = alloca((size_t)depth + 1);
  KEEP(start);
  KEEP(room);
  descend(seed, depth);
  KEEP(start);
}

NOINLINE void plain(unsigned* seed, int depth) {
  descend(seed, depth);
  KEEP(depth);
}

static void descend(unsigned* seed, int depth) {
  static void (*const kWays[])(unsigned*, int) = {plain, plain, plain, varying, varying, varying, varying, realigned};
  if (rand_r(seed) % 2) noise();
  for (int calls = rand_r(seed) % 3 + 1; depth > 0 && calls > 0; calls--) kWays[rand_r(seed) % 8](seed, depth - 1);
}

static int rounds = 40;

static void* run(void* seed) {
  for (int i = 0; i < rounds; i++) descend(seed, 8);
  return NULL;
}

NOINLINE void at_depth(long depth) {
  depth > 0 ? at_depth(depth - 1) : noise();
  KEEP(depth);
}

int main(int argc, char** argv) {
  unsigned seeds[] = {1, 2};
  pthread_t thread;
  if (argc > 1 && strcmp(argv[1], "few") == 0) {
    rounds = 3;
  } else if (argc > 1) {
    at_depth(strtol(argv[1], NULL, 10));
    return 0;
  }
  CHECK(pthread_create(&thread, NULL, run, &seeds[0]) == 0);
  run(&seeds[1]);
  return pthread_join(thread, NULL);
}
