// usage: history MODE SEED
// Threads make a random history of every kind of allocation, and lose nothing. It then says "ready PID" and waits.
//   still     the threads sleep afterwards
//   busy      they go on
//   lose      as still, and 50 blocks of 777 bytes are lost
//   overflow  as still, and a block has been written beyond its end
//   reuse     as still, and a freed block has been written to
#define _GNU_SOURCE
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { kThreads = 3, kSlots = 3000, kSteps = 20000, kBulk = 1500 };
void* volatile slots[kThreads + 1][kSlots], * volatile bulk[kBulk], * volatile row[64], * volatile passing;
void* volatile* volatile own_break;
static __thread void* volatile own;
static pthread_barrier_t done;
static const char* mode;
static unsigned first_seed;

static size_t random_size(unsigned* seed) {
  const int kind = rand_r(seed) % 500;
  return rand_r(seed) % (kind == 0 ? 1500000 : kind < 10 ? 40000 : kind < 100 ? 1200 : 130);
}

static void step(void* volatile* blocks, unsigned* seed) {
  void* volatile* slot = &blocks[rand_r(seed) % kSlots];
  const size_t size = random_size(seed) + 1;
  const int kind = rand_r(seed) % 10;
  if (kind == 0) {
    *slot = realloc(*slot, size);
    return;
  }
  free(*slot);
  *slot = NULL;
  if (kind == 1) *slot = calloc(1, size);
  if (kind == 2) *slot = memalign(32 << rand_r(seed) % 12, size);
  if (kind > 5) *slot = malloc(size);
}

static void* live(void* index) {
  unsigned seed = first_seed * 100 + (size_t)index;
  own = malloc(100);
  // More than one heap of an arena holds.
  for (int i = 0; index == (void*)1 && i < kBulk; i++) bulk[i] = malloc(50000 + rand_r(&seed) % 64);
  for (int i = 0; i < kSteps; i++) step(slots[(size_t)index], &seed);
  pthread_barrier_wait(&done);
  while (strcmp(mode, "busy") == 0) step(slots[(size_t)index], &seed);
  for (;;) pause();
}

static void* end_early(void* unused) {
  passing = malloc(50);
  free(passing);
  passing = NULL;
  return unused;
}

static void damage(void) {
  enum { kSize = 936 };
  for (int i = 0; i < 64; i++) row[i] = malloc(kSize);
  if (strcmp(mode, "overflow") == 0) memset(row[40], 'x', malloc_usable_size(row[40]) + 8);
  if (strcmp(mode, "reuse") != 0) return;
  for (int i = 0; i < 5; i++) free(row[i]);
  memset(row[3], 'x', 16);
  for (int i = 0; i < 5; i++) row[i] = NULL;
}

int main(int count, char** words) {
  if (count != 3) return 2;
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  mode = words[1];
  first_seed = strtoul(words[2], NULL, 10);
  for (int i = 0; strcmp(mode, "lose") == 0 && i < 50; i++) passing = calloc(1, 777);
  pthread_t thread;
  pthread_barrier_init(&done, NULL, kThreads + 1);
  for (size_t i = 1; i <= kThreads; i++) pthread_create(&thread, NULL, live, (void*)i);

  unsigned seed = first_seed;
  for (int i = 0; i < kSteps; i++) {
    step(slots[0], &seed);
    if (i != kSteps / 20) continue;
    own_break = sbrk(1000);  // splits the main arena, and has the only pointer to a block
    own_break[1] = malloc(60);
  }
  pthread_barrier_wait(&done);
  pthread_create(&thread, NULL, end_early, NULL);
  pthread_join(thread, NULL);
  printf("ready ");
  damage();
  printf("%d\n", getpid());
  if (fflush(stdout) != 0) return 2;
  for (;;) pause();
}
