// The main thread forks 30 times while two threads allocate without pause.
// A lock or half-written record copied into a child shows up as a hang or as lost events.
// expect: site_worker allocations=2000 bytes=64000 live=0
// expect: site_child allocations=300 bytes=24000 live=30
#include "case.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

SITE(site_worker, malloc(32))
SITE(site_child, malloc(80))

static atomic_int ready, stop;

static void* worker(void* arg) {
  BATCH(site_worker, 1000, 0);
  ready++;
  while (!stop) noise();
  return arg;
}

int main(void) {
  pthread_t t[2];
  for (int i = 0; i < 2; i++) CHECK(pthread_create(&t[i], NULL, worker, NULL) == 0);
  while (ready < 2) sched_yield();
  pid_t pids[30];
  for (int i = 0; i < 30; i++) {
    CHECK((pids[i] = fork()) >= 0);
    if (pids[i] == 0) {
      BATCH(site_child, 10, 1);
      _exit(0);
    }
  }
  stop = 1;
  for (int i = 0; i < 2; i++) CHECK(pthread_join(t[i], NULL) == 0);
  for (int i = 0; i < 30; i++) CHECK(status_of(pids[i]) == 0);
  return 0;
}
