// One thread is blocked in the middle of a large write, until SIGUSR1 has the other read it all. It then says how much
// the write returned, and whether it has had a child.
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { kSize = 1 << 20 };
static int ends[2];
static ssize_t written;

static void* write_all(void* bytes) {
  written = write(ends[1], bytes, kSize);
  close(ends[1]);
  return bytes;
}

int main(void) {
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGUSR1);
  sigaddset(&signals, SIGCHLD);
  pthread_sigmask(SIG_BLOCK, &signals, NULL);
  pthread_t writer;
  if (pipe(ends) != 0 || pthread_create(&writer, NULL, write_all, calloc(1, kSize)) != 0) return 2;
  for (int waiting = 0; waiting == 0; usleep(1000)) ioctl(ends[0], FIONREAD, &waiting);
  printf("ready %d\n", getpid());
  int signal = 0;
  if (fflush(stdout) != 0 || sigwait(&signals, &signal) != 0) return 2;

  long total = 0;
  char buffer[4096];
  for (ssize_t size = 0; (size = read(ends[0], buffer, sizeof buffer)) > 0;) total += size;
  pthread_join(writer, NULL);
  const int has_child = signal == SIGCHLD || waitpid(-1, NULL, WNOHANG | __WALL) != -1;
  printf("wrote %ld, read %ld, children %d\n", (long)written, total, has_child);
  return 0;
}
