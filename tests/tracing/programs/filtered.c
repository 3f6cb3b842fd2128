// Installs a seccomp filter that kills for the listed system calls, or for all others. Then it becomes the command.
// Without one, it allocates, forks a child that does too, and ends.
// usage: filtered prctl|syscall kill|allow NUMBER,... [COMMAND...]
#include "../../cases/tracing/case.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

SITE(site_kept, malloc(200000))
void* volatile kept;

int main(int argc, char** argv) {
  CHECK(argc > 3);
  const int kills_listed = strcmp(argv[2], "kill") == 0;
  static struct sock_filter rules[BPF_MAXINSNS] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0)};
  unsigned short count = 1;
  for (const char* call = strtok(argv[3], ","); call != NULL; call = strtok(NULL, ",")) {
    rules[count++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ, atoi(call), 0, 1);
    rules[count++] = (struct sock_filter)BPF_STMT(BPF_RET, kills_listed ? SECCOMP_RET_KILL_PROCESS : SECCOMP_RET_ALLOW);
  }
  rules[count++] = (struct sock_filter)BPF_STMT(BPF_RET, kills_listed ? SECCOMP_RET_ALLOW : SECCOMP_RET_KILL_PROCESS);
  const struct sock_fprog filter = {count, rules};

  CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_STRICT, 1, NULL) == -1);  // as libseccomp tests the kernel
  CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, 8) == -1);
  CHECK(strcmp(argv[1], "prctl") == 0 ? prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0
                                      : syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter) == 0);
  if (argc > 4) return execvp(argv[4], argv + 4);

  kept = site_kept();
  const pid_t child = fork();
  if (child == 0) {
    free(site_kept());
    exit(7);
  }
  return status_of(child);
}
