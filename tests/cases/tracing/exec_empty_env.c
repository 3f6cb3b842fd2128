// A child is started with an environment of one variable, as launchers that clean the environment do.
// It is only seen by a tracer that adds itself back at exec.
// expect: site_launcher allocations=10 bytes=240 live=1
// expect: site_launched allocations=25 bytes=3000 live=5
#include "case.h"

SITE(site_launcher, malloc(24))
SITE(site_launched, malloc(120))

int main(int argc, char** argv) {
  (void)argv;
  if (argc > 1) {
    CHECK(getenv("ONLY_THIS") && !getenv("PATH"));
    BATCH(site_launched, 25, 5);
    return 0;
  }
  char *args[] = {beside_self(""), "launched", NULL}, *env[] = {"ONLY_THIS=1", NULL};
  pid_t pid = fork();
  CHECK(pid >= 0);
  if (pid == 0) {
    execve(args[0], args, env);
    _exit(99);
  }
  CHECK(status_of(pid) == 0);
  BATCH(site_launcher, 10, 1);
  return 0;
}
