#include "system/seccomp_trial.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <charconv>
#include <cstring>

namespace heapscope::preload {
namespace {

uint32_t status_number(const char* status, const char* label) {
  uint32_t number = 0;
  if (const char* line = std::strstr(status, label)) {
    const char* digits = line + std::strlen(label);
    std::from_chars(digits, digits + std::strcspn(digits, "\n"), number);
  }
  return number;
}

// It uses only calls that the loader has made too, and that are therefore allowed.
uint32_t installed_filter_count(const TracerLock& /*lock*/) {
  static char status[2 * kPageSize];
  const long file = system_call(SYS_openat, AT_FDCWD, "/proc/thread-self/status", O_RDONLY | O_CLOEXEC);
  if (file < 0) return 0;
  status[std::max(system_call(SYS_read, file, status, sizeof status - 1), 0L)] = '\0';
  system_call(SYS_close, file);
  // Before Linux 5.9 there is only the mode.
  return std::max(status_number(status, "\nSeccomp_filters:\t"), status_number(status, "\nSeccomp:\t") / 2);
}

// Makes the system calls that recording needs, with the arguments that filters look at. Each fails or does nothing.
[[noreturn]] void make_usual_calls() {
  constexpr long kCalls[][4] = {{SYS_prctl, PR_SET_DUMPABLE},  // first, so that being killed leaves no core file
                                {SYS_prctl, PR_GET_NAME},
                                {SYS_prctl, PR_SET_PTRACER},
                                {SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC},
                                {SYS_fcntl, -1, F_DUPFD_CLOEXEC},
                                {SYS_connect, -1},
                                {SYS_sendto, -1},
                                {SYS_recvmsg, -1},
                                {SYS_getpid},
                                {SYS_getppid},
                                {SYS_gettid},
                                {SYS_getrandom},
                                {SYS_getrusage, RUSAGE_THREAD},
                                {SYS_tgkill},
                                {SYS_rt_sigaction},
                                {SYS_futex, 0, FUTEX_WAIT},
                                {SYS_futex, 0, FUTEX_WAKE},
                                {SYS_mremap, 1},
                                {SYS_madvise, 0, 0, MADV_DONTNEED},
                                {SYS_madvise, 0, 0, MADV_DONTFORK},
                                {SYS_madvise, 0, 0, MADV_DONTDUMP},
                                {SYS_madvise, 0, 0, MADV_NOHUGEPAGE},
                                {SYS_madvise, 0, 0, MADV_WIPEONFORK},
                                {SYS_faccessat, -1}};
  for (const auto& call : kCalls) system_call(call[0], call[1], call[2], call[3]);
  for (;;) unfiltered_system_call(SYS_exit_group, 0);
}

bool survives_usual_calls() {
  const long child = system_call(SYS_clone, 0, 0, 0, 0, 0);  // a fork whose end raises no SIGCHLD
  if (child == 0) make_usual_calls();
  int status = 0;
  if (child > 0) system_call(SYS_wait4, child, &status, __WALL, 0);
  return status == 0;
}

}  // namespace

void try_unknown_seccomp_filters(const TracerLock& lock) {
  const uint32_t installed = installed_filter_count(lock);
  uint32_t known = seccomp_filter_count();
  if (known >= installed) return;
  const auto stand_in = survives_usual_calls() ? std::span<const sock_filter>() : strictest_seccomp_filter();
  for (; known < installed; ++known) add_seccomp_filter(stand_in);
}

}  // namespace heapscope::preload
