// A program that leaks nothing and, with -DVERSION=1 or 2, the library that it allocates in.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#if VERSION == 2
const char table[40000] = {1};
int unrelated_function(volatile int count) {
  for (int index = 0; index < count; index++) count += table[index] * count;
  return count;
}
#endif

#ifdef VERSION
void* entries[400];
unsigned entry_count;
void make_entry(void) {
  void** entry = &entries[entry_count++ % 400];
  free(*entry);
  *entry = malloc(100);
}
#else
void make_entry(void);

static void end(int signal_number) { _exit(signal_number != SIGTERM); }

int main(void) {
  signal(SIGTERM, end);
  printf("ready %d\n", getpid());
  fflush(stdout);
  for (;;) {
    make_entry();
    usleep(1000);
  }
}
#endif
