// Each thread waits in another system call, again and again, and checks that it ends by its timeout: not early, and not
// with an error. It says "expired" when every call has done so twice. SIGTERM ends it, with 0 if all was well.
#define _GNU_SOURCE
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

enum { kMilliseconds = 300 };
static const struct timespec kTimeout = {0, kMilliseconds * 1000000L};
static int poller, ends[2], full_ends[2];
static sem_t never;

static int in_epoll_wait(void) { return epoll_wait(poller, &(struct epoll_event){0}, 1, kMilliseconds) == 0; }
static int in_nanosleep(void) { return nanosleep(&kTimeout, NULL) == 0; }
static int in_poll(void) { return poll(NULL, 0, kMilliseconds) == 0; }
static int in_select(void) { return select(0, NULL, NULL, NULL, &(struct timeval){0, kMilliseconds * 1000}) == 0; }
static int in_recv(void) { return recv(ends[0], &(char){0}, 1, 0) < 0 && errno == EAGAIN; }
static int in_send(void) { return send(full_ends[0], "x", 1, 0) < 0 && errno == EAGAIN; }

static int in_sigtimedwait(void) {
  sigset_t none;
  sigemptyset(&none);
  return sigtimedwait(&none, NULL, &kTimeout) < 0 && errno == EAGAIN;
}

static int in_sem_timedwait(void) {
  struct timespec end;
  clock_gettime(CLOCK_REALTIME, &end);
  end.tv_sec += (end.tv_nsec + kTimeout.tv_nsec) / 1000000000;
  end.tv_nsec = (end.tv_nsec + kTimeout.tv_nsec) % 1000000000;
  return sem_timedwait(&never, &end) < 0 && errno == ETIMEDOUT;
}

static int (*const waits[])(void) = {in_epoll_wait, in_nanosleep, in_poll,         in_select,
                                     in_recv,       in_send,      in_sigtimedwait, in_sem_timedwait};
enum { kWaits = sizeof waits / sizeof *waits };
static atomic_int expired_twice;

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1e3 + time.tv_nsec / 1e6;
}

static void* site_wait(void* argument) {
  const long which = (long)argument;
  for (int round = 1;; ++round) {
    void* volatile block = malloc(100);
    const double start = now();
    if (!waits[which]() || now() - start < kMilliseconds - 10) {
      fprintf(stderr, "wrong: wait %ld ended after %.0f ms: %m\n", which, now() - start);
      _exit(99);
    }
    free(block);
    if (round == 2 && ++expired_twice == kWaits) puts("expired");
  }
}

int main(void) {
  setlinebuf(stdout);
  sigset_t ending;
  sigemptyset(&ending);
  sigaddset(&ending, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &ending, NULL);
  const struct timeval timeout = {0, kMilliseconds * 1000};
  poller = epoll_create1(0);
  sem_init(&never, 0, 0);
  socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
  socketpair(AF_UNIX, SOCK_STREAM, 0, full_ends);
  setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
  setsockopt(full_ends[0], SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
  while (send(full_ends[0], "x", 1, MSG_DONTWAIT) == 1) continue;
  for (long which = 0; which < kWaits; ++which) pthread_create(&(pthread_t){0}, NULL, site_wait, (void*)which);
  printf("ready %d\n", getpid());
  return sigwaitinfo(&ending, NULL) == SIGTERM ? 0 : 99;
}
