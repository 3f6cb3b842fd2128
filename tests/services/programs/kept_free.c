// Frees through addresses of free that it took at its start, and keeps in the heap, in registers and in libc.
// The sizes vary, so that the next block's address does not reveal a free that was missed.
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

typedef void Release(void*);

static volatile sig_atomic_t is_ending;
static pthread_key_t key;

static void end(int signal) { is_ending = signal; }
static size_t size_for(size_t round) { return 16 + round % 60 * 16; }

static void* site_heap(void* argument) {
  Release* volatile* release = argument;
  for (size_t round = 0; !is_ending; ++round, usleep(200)) (*release)(malloc(size_for(round)));
  return NULL;
}

static void* site_register(void* argument) {
  Release* release = (Release*)argument;
  __asm__("" : "+r"(release));
  for (size_t round = 0; !is_ending; ++round, usleep(200)) release(malloc(size_for(round)));
  return NULL;
}

static void* keep_for_thread(void* block) {
  pthread_setspecific(key, block);
  return NULL;
}

static void* site_key(void* unused) {
  for (size_t round = 0; !is_ending; ++round) {
    pthread_t thread;
    pthread_create(&thread, NULL, keep_for_thread, malloc(size_for(round)));
    pthread_join(thread, NULL);
    usleep(200);
  }
  return unused;
}

int main(void) {
  signal(SIGTERM, end);
  pthread_key_create(&key, free);
  Release** in_heap = malloc(sizeof *in_heap);
  *in_heap = free;
  pthread_t threads[3];
  pthread_create(&threads[0], NULL, site_heap, (void*)in_heap);
  pthread_create(&threads[1], NULL, site_register, (void*)free);
  pthread_create(&threads[2], NULL, site_key, NULL);
  printf("ready %d\n", getpid());
  fflush(stdout);
  site_register((void*)free);
  for (int i = 0; i < 3; ++i) pthread_join(threads[i], NULL);
  return *in_heap == free ? 0 : 1;
}
