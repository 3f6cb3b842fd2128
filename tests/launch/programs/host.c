// A program that a test steers. Each argument is a step:
//   leak      loses a block of 777 bytes          many   keeps 200,000 blocks      snapshot  takes one named "warm"
//   say:TEXT  prints TEXT                         wait:FILE  waits until FILE exists
//   term      dies by SIGTERM                     vanish     ends by a bare system call
//   idle      forks a child that allocates nothing, and kills it                   reap  waits until it has no child
//   brood     forks 300 children that all live at once                             fork  the child goes on
//   count     prints how often SIGRTMIN came before SIGRTMIN+1                     group leads a group of its own
//   title     writes a secret over its arguments, and into its name                thread  starts one that allocates
//   cling     gives up its parent-death signal, as a change of user does           stop  stops itself
#include "../../cases/tracing/case.h"

#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "heapscope.h"

static void* volatile kept;

NOINLINE void lose(void) {
  kept = malloc(777);
  kept = NULL;
}

NOINLINE void wipe_stack(void) {
  volatile char pad[16384];
  for (size_t i = 0; i < sizeof pad; i++) pad[i] = 0;
}

static void* allocate(void* unused) {
  void* volatile block = malloc(1);
  free(block);
  return unused;
}

// Real-time signals queue, and the lower one is taken first, so the count is exact.
static void count_signals(void) {
  sigset_t both;
  sigemptyset(&both);
  sigaddset(&both, SIGRTMIN);
  sigaddset(&both, SIGRTMIN + 1);
  sigprocmask(SIG_BLOCK, &both, NULL);
  dprintf(1, "counting\n");
  int count = 0;
  for (int signal = 0; (signal = sigwaitinfo(&both, NULL)) != SIGRTMIN + 1;) count += signal == SIGRTMIN;
  dprintf(1, "heard %d\n", count);
}

// With `is_killed`, the children are killed. Otherwise they end once all have started.
static void raise_children(int count, int is_killed) {
  int release[2], started[2];
  char byte = 0;
  CHECK(pipe(release) == 0 && pipe(started) == 0);
  for (int i = 0; i < count; i++) {
    const pid_t child = fork();
    if (child == 0) _exit(close(release[1]) != 0 || write(started[1], "", 1) != 1 || read(release[0], &byte, 1) != 0);
    CHECK(child > 0 && read(started[0], &byte, 1) == 1);
    if (is_killed) CHECK(kill(child, SIGKILL) == 0 && status_of(child) == 128 + SIGKILL);
  }
  close(release[1]);
  while (wait(NULL) > 0) continue;
}

static void take_step(const char* step, char* own_name) {
  const char* value = strchr(step, ':') ? strchr(step, ':') + 1 : "";
  pthread_t thread;
  if (!strcmp(step, "leak")) lose();
  if (!strcmp(step, "snapshot")) heapscope_snapshot("warm");
  if (!strcmp(step, "term")) raise(SIGTERM);
  if (!strcmp(step, "stop")) raise(SIGSTOP);
  if (!strcmp(step, "vanish")) syscall(SYS_exit_group, 0);
  if (!strcmp(step, "idle")) raise_children(1, 1);
  if (!strcmp(step, "brood")) raise_children(300, 0);
  if (!strcmp(step, "count")) count_signals();
  if (!strcmp(step, "group")) CHECK(getpgrp() == getpid() || setpgid(0, 0) == 0);
  if (!strcmp(step, "cling")) prctl(PR_SET_PDEATHSIG, 0);
  if (!strcmp(step, "thread")) CHECK(!pthread_create(&thread, NULL, allocate, NULL) && !pthread_join(thread, NULL));
  if (!strcmp(step, "title")) prctl(PR_SET_NAME, strncpy(own_name, "pin hunter2", strlen(own_name)));
  if (!strncmp(step, "say:", 4)) dprintf(1, "%s %d\n", value, getpid());
  if (!strcmp(step, "fork")) {
    const pid_t child = fork();
    if (child != 0) exit(status_of(child));
  }
  while (!strcmp(step, "reap") && wait(NULL) > 0) continue;
  for (int tries = 0; !strncmp(step, "wait:", 5) && access(value, F_OK) != 0 && tries < 12000; tries++) usleep(10000);
  for (int i = 0; !strcmp(step, "many") && i < 200000; i++) {
    void** next = malloc(200);
    *next = kept;
    kept = next;
  }
}

int main(int argc, char** argv) {
  for (int i = 1; i < argc; i++) {
    take_step(argv[i], argv[0]);
    wipe_stack();
  }
  return 0;
}
