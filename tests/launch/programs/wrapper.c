// usage: wrapper subreaper|no-pidfd PROGRAM ARGS
// Runs a program as one that adopts orphans, or as on a kernel without pidfd_open.
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char** argv) {
  struct sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                                BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_pidfd_open, 0, 1),
                                BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | ENOSYS), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
  const struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
  if (argc < 3) return 99;
  if (!strcmp(argv[1], "subreaper")) {
    if (prctl(PR_SET_CHILD_SUBREAPER, 1)) return 99;
  } else if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter)) {
    return 99;
  }
  execvp(argv[2], argv + 2);
  return 99;
}
