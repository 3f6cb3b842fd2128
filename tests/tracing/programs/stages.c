// A program that a test steers. Each argument is a step:
//   burst     300,000 allocations     leak      loses a block of 1234 bytes      hold    keeps a block of 4321
//   say:TEXT  prints TEXT             wait:FILE waits until FILE exists          kill    dies by SIGKILL
//   scribble:SEED  overwrites the memory shared with the recorder               quit    calls _exit(7)
//   fork      the child takes the remaining steps, and the parent waits for it   daemon  calls daemon
//   adopt     hangs a new block on the held one                                  threads starts busy and blocked
//   threads
#include "../../cases/tracing/case.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/epoll.h>

SITE(site_burst, malloc(24))
SITE(site_leak, malloc(1234))
SITE(site_held, malloc(4321))

static void** volatile held;
static sem_t started;

NOINLINE void wipe_stack(void) {
  volatile char pad[16384];
  for (size_t i = 0; i < sizeof pad; i++) pad[i] = 0;
}

static void scribble(unsigned seed) {
  FILE* maps = fopen("/proc/self/maps", "r");
  char line[512];
  int found = 0;
  while (fgets(line, sizeof line, maps)) {
    char *rest, *begin = (char*)strtoul(line, &rest, 16), *end = (char*)strtoul(rest + 1, NULL, 16);
    if (!strstr(line, "memfd:heapscope") || end - begin <= 4096) continue;
    // Even seeds spare the header of the process, so that the recorder gets as far as the rings.
    for (char* byte = begin + (seed % 2 ? 0 : 1 << 20); byte < begin + (2 << 20); byte++) *byte = (char)rand_r(&seed);
    found = 1;
  }
  CHECK(fclose(maps) == 0 && found);
}

static void* blocked(void* unused) {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, NULL);
  void* volatile on_stack = site_held();
  struct epoll_event event;
  const int poller = epoll_create1(0);
  sem_post(&started);
  epoll_wait(poller, &event, 1, -1);
  CHECK(!"epoll_wait returned" && on_stack);
  return unused;
}

static void* resizing(void* unused) {
  void** holder = calloc(1, 64);
  *holder = site_held();
  sem_post(&started);
  for (size_t round = 0; holder; round++) holder = realloc(holder, 64 + round % 50 * 3000);
  return unused;
}

static void take_step(const char* step) {
  const char* value = strchr(step, ':') ? strchr(step, ':') + 1 : "";
  if (!strcmp(step, "burst")) BATCH(site_burst, 300000, 0);
  if (!strcmp(step, "leak")) CHECK(site_leak());
  if (!strcmp(step, "hold")) held = site_held();
  if (!strcmp(step, "adopt")) *held = site_held();
  if (!strcmp(step, "kill")) raise(SIGKILL);
  if (!strcmp(step, "quit")) _exit(7);
  if (!strcmp(step, "daemon")) CHECK(daemon(1, 1) == 0);
  if (!strncmp(step, "say:", 4)) CHECK(dprintf(1, "%s\n", value) > 0);
  if (!strncmp(step, "scribble:", 9)) scribble((unsigned)strtoul(value, NULL, 10));
  for (int tries = 0; !strncmp(step, "wait:", 5) && access(value, F_OK) != 0 && tries < 60000; tries++) usleep(1000);
  if (!strcmp(step, "fork")) {
    const pid_t child = fork();
    if (child != 0) exit(status_of(child));
  }
  for (int i = 0; !strcmp(step, "threads") && i < 4; i++) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, i % 2 ? blocked : resizing, NULL) == 0 && sem_wait(&started) == 0);
  }
}

int main(int argc, char** argv) {
  sem_init(&started, 0, 0);
  for (int i = 1; i < argc; i++) {
    take_step(argv[i]);
    wipe_stack();
  }
  return 0;
}
