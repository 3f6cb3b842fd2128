// Several threads start shells in a cleaned environment, which stays as the program left it.
// build: gcc -O1 -g -pthread $SRC -o $OUT
// expect: site_child allocations=13 bytes=1300 live=13
#include "case.h"

#include <pthread.h>

SITE(site_child, malloc(100))
static char command[4300];

static void* start_shells(void* unused) {
  for (int round = 0; round < 2; ++round) {
    CHECK(system(command) == 0);
    FILE* output = popen(command, "r");
    CHECK(output != NULL && pclose(output) == 0);
  }
  return unused;
}

int main(int argc, char** argv) {
  if (argc > 1) return site_child() == NULL || strcmp(getenv("KEPT"), argv[1]) != 0;
  snprintf(command, sizeof command, "'%s' yes", beside_self(""));
  CHECK(clearenv() == 0 && setenv("KEPT", "yes", 1) == 0);
  pthread_t threads[3];
  for (int i = 0; i < 3; ++i) CHECK(pthread_create(&threads[i], NULL, start_shells, NULL) == 0);
  for (int i = 0; i < 3; ++i) CHECK(pthread_join(threads[i], NULL) == 0);
  CHECK(system(command) == 0);
  CHECK(strcmp(environ[0], "KEPT=yes") == 0 && environ[1] == NULL);
}
