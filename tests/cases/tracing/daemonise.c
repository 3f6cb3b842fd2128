// Double fork, setsid, chdir and closed descriptors. The daemon does its last allocations 100 ms after
// the first process has gone and then ends by itself, so the recording has to outlive the first process.
// expect: site_daemon allocations=40 bytes=5120 live=4
// expect: site_orphan allocations=60 bytes=9600 live=6
#include "case.h"

#include <sys/socket.h>

SITE(site_daemon, malloc(128))
SITE(site_orphan, malloc(160))

int main(void) {
  int ends[2];
  char byte = 0;
  CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
  pid_t pid = fork();
  CHECK(pid >= 0);
  if (pid > 0) {
    close(ends[1]);
    CHECK(status_of(pid) == 0);
    CHECK(read(ends[0], &byte, 1) == 1 && byte == 'k');
    return 0;
  }
  CHECK(setsid() > 0 && (pid = fork()) >= 0);
  if (pid > 0) _exit(0);
  CHECK(chdir("/") == 0 && dup2(ends[1], 0) == 0);
  closefrom(1);
  BATCH(site_daemon, 40, 4);
  CHECK(write(0, "k", 1) == 1);
  CHECK(read(0, &byte, 1) == 0); /* end of file: the first process has exited */
  usleep(100000);
  BATCH(site_orphan, 60, 6);
  return 0;
}
