// Fork handlers allocate, among them those of a library whose constructor runs before a preloaded library's.
// clang-format off
// build: cc -O2 -g -shared -fPIC -DLIB $SRC -o libhandlers.so && cc -O2 -g $SRC -Wl,--no-as-needed,-rpath,'$ORIGIN' -L. -lhandlers -o $OUT
// clang-format on
// expect: site_prepare allocations=6 bytes=60 live=0
// expect: site_in_parent allocations=6 bytes=120 live=0
// expect: site_in_child allocations=6 bytes=180 live=6
#include "case.h"

#include <pthread.h>

SITE(site_prepare, malloc(10))
SITE(site_in_parent, malloc(20))
SITE(site_in_child, malloc(30))

static void prepare(void) { free(site_prepare()); }
static void in_parent(void) { free(site_in_parent()); }
static void in_child(void) { CHECK(site_in_child()); }

__attribute__((constructor)) static void set_up(void) { CHECK(pthread_atfork(prepare, in_parent, in_child) == 0); }

#ifndef LIB
int main(void) {
  for (int i = 0; i < 3; i++) {
    pid_t child = fork();
    if (child == 0) _exit(0);
    CHECK(status_of(child) == 0);
  }
  return 0;
}
#endif
