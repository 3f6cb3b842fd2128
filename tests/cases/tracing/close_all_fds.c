// Closes every descriptor above 2 and opens its own files on those numbers.
// The files must stay empty and unread, and later allocations must still be recorded.
// expect: site_before allocations=100 bytes=3200 live=1
// expect: site_after allocations=5000 bytes=240000 live=5
#include "case.h"

#include <sys/stat.h>

SITE(site_before, malloc(32))
SITE(site_after, malloc(48))

int main(void) {
  BATCH(site_before, 100, 1);
  closefrom(3);
  int fds[32];
  for (int i = 0; i < 32; i++) CHECK((fds[i] = memfd_create("own", 0)) >= 0);
  BATCH(site_after, 5000, 5);
  usleep(50000);
  for (int i = 0; i < 32; i++) {
    struct stat st;
    CHECK(fstat(fds[i], &st) == 0 && st.st_size == 0);
  }
  return 0;
}
