// A child with an empty environment, by pidfd_spawn where glibc has it (from 2.39 on), and else by posix_spawn.
// expect: site_child allocations=1 bytes=100 live=1
#include "case.h"

#include <dlfcn.h>
#include <spawn.h>

SITE(site_child, malloc(100))

int main(int argc, char** argv) {
  if (argc > 1) return site_child() == NULL;
  __typeof__(&posix_spawn) spawn = (__typeof__(&posix_spawn))dlsym(RTLD_DEFAULT, "pidfd_spawn");
  char *arguments[] = {argv[0], "child", NULL}, *empty[] = {NULL};
  int child = 0, status = 0;
  CHECK((spawn != NULL ? spawn : posix_spawn)(&child, beside_self(""), NULL, NULL, arguments, empty) == 0);
  CHECK(wait(&status) > 0 && status == 0);
}
