// Every tone is played by a joinable thread that nobody joins, so each of 20 finished threads keeps its stack's mapping
// and the block that pthread_create allocated for it. No handle is left. "fixed" joins them.
// case: leak lost site=play_tone
// case: fixed clean
#include <pthread.h>
#include <semaphore.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../wipe_stack.h"

static sem_t played;

static void* play(void* unused) {
  volatile char samples[200000];
  for (unsigned i = 0; i < sizeof samples; i++) samples[i] = 1;
  sem_post(&played);
  return unused;
}

__attribute__((noinline)) void play_tone(int fixed) {
  pthread_t player;
  pthread_create(&player, NULL, play, NULL);
  sem_wait(&played);
  if (fixed) pthread_join(player, NULL);
}

int main(int argc, char** argv) {
  sem_init(&played, 0, 0);
  for (int tone = 0; tone < 20; tone++) play_tone(!strcmp(argv[argc - 1], "fixed"));
  struct stat tasks;
  while (stat("/proc/self/task", &tasks) == 0 && tasks.st_nlink > 3) usleep(1000);
  wipe_stack();
  return 0;
}
