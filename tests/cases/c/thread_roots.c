// case: unjoined clean
// case: joined lost site=site_dropped count=3
// case: detached lost site=site_dropped count=3
// case: idle lost site=site_dropped count=1
// case: signal clean
// case: coroutine clean
// case: signal-in-frame clean
// case: coroutine-in-frame clean
// case: main-ends clean
// unjoined   The result of a finished thread waits for its join.
// joined     The thread's argument, its result and a block of its arena are dropped, although glibc keeps the stack.
// detached   The same without a join.
// idle       The thread drops its argument without ever calling the allocator.
// signal     The program exits on an alternate signal stack, while a frame of the usual one holds a block.
// coroutine  The same from a coroutine whose stack is a block.
// *-in-frame The same, where that stack is an array in a frame further out than the one with the block.
// main-ends  The last thread is not the main one, and holds a block.
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <ucontext.h>
#include <unistd.h>

static pthread_t thread;

__attribute__((noinline)) void* site_dropped(void) {
  void* volatile block = calloc(1, 72);
  return block;
}

static void* ignore(void* argument) { return argument ? NULL : &thread; }

static void* work(void* leaks) {
  void* volatile on_stack = leaks ? site_dropped() : NULL;
  (void)on_stack;
  return site_dropped();
}

static void wait_until_alone(void) {
  struct stat tasks;
  while (stat("/proc/self/task", &tasks) == 0 && tasks.st_nlink > 3) usleep(1000);
}

static void* outlive(void* main_thread) {
  void* volatile on_stack = malloc(90);
  pthread_join((pthread_t)main_thread, NULL);
  exit(on_stack == NULL);
}

static void leave(int status) { _exit(status == -1); }

__attribute__((noinline)) static void start(int leaks) {
  pthread_create(&thread, NULL, work, leaks ? site_dropped() : NULL);
}

__attribute__((noinline)) static int leave_from(stack_t stack, int by_signal) {
  void* volatile in_frame = malloc(80);
  if (by_signal) {
    sigaltstack(&stack, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = leave, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
  } else {
    ucontext_t here, there;
    getcontext(&there);
    there.uc_stack = stack;
    makecontext(&there, (void (*)(void))leave, 1, 0);
    swapcontext(&here, &there);
  }
  return in_frame != NULL;
}

int main(int argc, char** argv) {
  const char* mode = argc > 1 ? argv[1] : "unjoined";
  if (strstr(mode, "signal") || strstr(mode, "coroutine")) {
    char array[65536];
    void* stack = strstr(mode, "in-frame") ? array : malloc(sizeof array);
    return leave_from((stack_t){.ss_sp = stack, .ss_size = sizeof array}, strstr(mode, "signal") != NULL);
  } else if (!strcmp(mode, "idle")) {
    pthread_create(&thread, NULL, ignore, site_dropped());
    pthread_join(thread, NULL);
  } else if (!strcmp(mode, "main-ends")) {
    pthread_create(&thread, NULL, outlive, (void*)pthread_self());
    pthread_exit(NULL);
  } else {
    start(strcmp(mode, "unjoined") != 0);
    if (!strcmp(mode, "joined")) pthread_join(thread, NULL);
    if (!strcmp(mode, "detached")) pthread_detach(thread);
    wait_until_alone();
  }
  return 0;
}
