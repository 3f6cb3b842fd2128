// One thread holds the loader's lock until SIGTERM, so that the other, which only sleeps, would wait in any dlopen.
// It says "borrowed" when that one waits for the lock.
#define _GNU_SOURCE
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <unistd.h>

static sigset_t ending;
static atomic_int is_ending;

static int first_thread_waits_for_lock(void) {
  FILE* file = fopen("/proc/self/syscall", "r");
  int call = -1;
  if (file == NULL) return 0;
  const int found = fscanf(file, "%d", &call);
  fclose(file);
  return found == 1 && call == SYS_futex;
}

static int hold(struct dl_phdr_info* info, size_t size, void* unused) {
  (void)info, (void)size, (void)unused;
  printf("ready %d\n", getpid());
  while (!first_thread_waits_for_lock()) usleep(1000);
  puts("borrowed");
  sigwaitinfo(&ending, NULL);
  is_ending = 1;
  return 1;
}

static void* hold_loader(void* unused) {
  dl_iterate_phdr(hold, NULL);
  return unused;
}

int main(void) {
  setlinebuf(stdout);
  sigemptyset(&ending);
  sigaddset(&ending, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &ending, NULL);
  const int poller = epoll_create1(0);
  pthread_t holder;
  pthread_create(&holder, NULL, hold_loader, NULL);
  while (!is_ending) {
    if (epoll_wait(poller, &(struct epoll_event){0}, 1, 50) != 0) return 99;
  }
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, NULL, &blocked);
  return sigismember(&blocked, SIGTERM) && !sigismember(&blocked, SIGUSR1) ? 0 : 98;
}
