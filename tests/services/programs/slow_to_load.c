// With -DLIBRARY, a library whose relocation waits for its program. Otherwise that program, which says "ready PID".
// SIGUSR1 makes it load ./slow.so, and it says "loading" from inside the relocation. After SIGUSR2 it allocates while
// the library cannot be read, as in the middle of a dlclose, and says "done". SIGTERM ends it with 0.
#ifdef LIBRARY

extern void await_relocation(void);
static void nothing(void) {}
static void* choose(void) {
  await_relocation();
  return nothing;
}
static void chosen(void) __attribute__((ifunc("choose")));
void call_chosen(void) { chosen(); }

#else

#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static volatile sig_atomic_t has_come[NSIG];
void* volatile kept;

static void note(int signal) { has_come[signal] = 1; }

static void await(int signal) {
  while (!has_come[signal]) usleep(1000);
}

// A newer loader says that its list is changing until the relocation is over, and an attach waits for that.
void await_relocation(void) {
  dprintf(1, "loading\n");
  for (int tries = 0; tries < 2000 && !has_come[SIGUSR2]; ++tries) usleep(1000);
}

static void* load(void* unused) {
  await(SIGUSR1);
  const struct link_map* library = dlopen("./slow.so", RTLD_NOW);
  await(SIGUSR2);
  if (library == NULL || mprotect((void*)library->l_addr, 1, PROT_NONE) != 0) _exit(1);
  kept = malloc(100);
  mprotect((void*)library->l_addr, 1, PROT_READ | PROT_EXEC);
  dprintf(1, "done\n");
  return unused;
}

int main(void) {
  signal(SIGUSR1, note);
  signal(SIGUSR2, note);
  signal(SIGTERM, note);
  pthread_t thread;
  pthread_create(&thread, NULL, load, NULL);
  dprintf(1, "ready %d\n", getpid());
  await(SIGTERM);
  return 0;
}

#endif
