// usage: sizes THREADS LIVE ROUNDS
// Every thread fills its ring ROUNDS times or more, and LIVE blocks stay. Prints the resident kB of this process and of
// its parent's other children, which is the recorder, and ends without a snapshot.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static pthread_barrier_t done;
static void* volatile list;
static long rounds;

static void churn(void) {
  for (long i = 0; i < 300000 * rounds; i++) {
    void* volatile block = malloc(20);
    free(block);
  }
  pthread_barrier_wait(&done);
}

static void* run(void* unused) {
  churn();
  pause();
  return unused;
}

static void print_resident(int pid) {
  char line[128];
  snprintf(line, sizeof line, "/proc/%d/statm", pid);
  FILE* file = fopen(line, "r");
  if (file == NULL || fgets(line, sizeof line, file) == NULL) exit(2);
  char* second = NULL;
  strtol(line, &second, 10);
  dprintf(STDOUT_FILENO, "%ld\n", strtol(second, NULL, 10) * 4);
  fclose(file);
}

static void print_resident_of_siblings(void) {
  char line[128];
  snprintf(line, sizeof line, "/proc/%d/task/%d/children", getppid(), getppid());
  FILE* file = fopen(line, "r");
  if (file == NULL || fgets(line, sizeof line, file) == NULL) exit(2);
  char* rest = line;
  for (int pid = 0; (pid = (int)strtol(rest, &rest, 10)) != 0;) {
    if (pid != getpid()) print_resident(pid);
  }
  fclose(file);
}

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  const long threads = strtol(argv[1], NULL, 10);
  rounds = strtol(argv[3], NULL, 10);
  pthread_barrier_init(&done, NULL, threads);
  pthread_t thread;
  for (long i = 1; i < threads; i++) pthread_create(&thread, NULL, run, NULL);
  churn();
  for (long live = strtol(argv[2], NULL, 10); live > 0; live--) {
    void** node = malloc(24);
    *node = list;
    list = node;
  }
  sleep(1);
  print_resident(getpid());
  print_resident_of_siblings();
  return (int)syscall(SYS_exit_group, 0);
}
