// Prints the addresses of four words, each 1 and in another kind of memory. Each SIGUSR1 adds 1 to all of them,
// and is answered with whether the program has had a SIGCHLD or has a child.
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile sig_atomic_t had_signal;
static void on_child(int number) { had_signal = number; }

int main(void) {
  signal(SIGCHLD, on_child);
  const int advice[] = {MADV_NORMAL, MADV_NORMAL, MADV_DONTFORK, MADV_WIPEONFORK};
  long* words[4];
  for (int i = 0; i < 4; i++) {
    words[i] = mmap(NULL, 65536, PROT_READ | PROT_WRITE, MAP_ANONYMOUS | (i == 1 ? MAP_SHARED : MAP_PRIVATE), -1, 0);
    madvise(words[i], 65536, advice[i]);
    *words[i] = 1;
    printf("%lu ", (unsigned long)words[i]);
  }
  puts("ready");
  sigset_t wanted;
  sigemptyset(&wanted);
  sigaddset(&wanted, SIGUSR1);
  sigprocmask(SIG_BLOCK, &wanted, NULL);
  for (int number = 0; fflush(stdout) == 0 && sigwait(&wanted, &number) == 0;) {
    for (int i = 0; i < 4; i++) ++*words[i];
    printf("%ld: %s\n", *words[0],
           had_signal                                  ? "signal"
           : waitpid(-1, NULL, WNOHANG | __WALL) != -1 ? "child"
                                                       : "nothing");
  }
}
