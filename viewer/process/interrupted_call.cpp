#include "process/interrupted_call.h"

#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/utsname.h>

#include <cerrno>
#include <chrono>
#include <cstring>
#include <optional>

#include "platform/x86_64/registers.h"
#include "support/descriptor.h"

namespace heapscope::process {
namespace {

struct CallTimeout {
  int64_t milliseconds;
  int64_t result;  // of the call, when it expires
};

std::optional<CallTimeout> timeout_stored_at(int tid, uint64_t address, int64_t result) {
  timespec value = {};
  const iovec local = {&value, sizeof value}, remote = {reinterpret_cast<void*>(address), sizeof value};
  if (process_vm_readv(tid, &local, 1, &remote, 1, 0) != sizeof value || value.tv_sec > INT32_MAX) return std::nullopt;
  return CallTimeout{value.tv_sec * 1000 + value.tv_nsec / 1'000'000, result};
}

std::optional<CallTimeout> timeout_of_socket(int pid, uint64_t number, int option) {
  const Descriptor process(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
  const Descriptor socket(static_cast<int>(syscall(SYS_pidfd_getfd, process.get(), number, 0)));
  timeval value = {};
  socklen_t size = sizeof value;
  if (getsockopt(socket.get(), SOL_SOCKET, option, &value, &size) != 0 || !timerisset(&value)) return std::nullopt;
  return CallTimeout{value.tv_sec * 1000 + value.tv_usec / 1000, -EAGAIN};
}

std::optional<CallTimeout> timeout_of_call(int pid, int tid, const user_regs_struct& registers) {
  switch (static_cast<int>(registers.orig_rax)) {
    case SYS_epoll_wait:
    case SYS_epoll_pwait:
      if (static_cast<int>(registers.r10) < 0) return std::nullopt;
      return CallTimeout{static_cast<int>(registers.r10), 0};
    case SYS_epoll_pwait2:
      return timeout_stored_at(tid, registers.r10, 0);
    case SYS_io_getevents:
      return timeout_stored_at(tid, registers.r8, 0);
    case SYS_rt_sigtimedwait:
      return timeout_stored_at(tid, registers.rdx, -EAGAIN);
    case SYS_semtimedop:
      return timeout_stored_at(tid, registers.r10, -EAGAIN);
    case SYS_read:
    case SYS_readv:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_recvmmsg:
    case SYS_accept:
    case SYS_accept4:
      return timeout_of_socket(pid, registers.rdi, SO_RCVTIMEO);
    case SYS_write:
    case SYS_writev:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_sendmmsg:
    case SYS_sendfile:
      return timeout_of_socket(pid, registers.rdi, SO_SNDTIMEO);
    default:
      return std::nullopt;
  }
}

// Such a kernel ignores the upper half of a call's number, and keeps it when it repeats the call. The program never
// sees it, as the result replaces it. So it can carry the time of the first stop, for this very call alone.
bool can_stamp_calls() {
  static const bool can = [] {
    utsname system = {};
    return uname(&system) == 0 && strverscmp(system.release, "5.15") >= 0;
  }();
  return can;
}

}  // namespace

void resume_interrupted_call(int pid, int tid, user_regs_struct& registers) {
  constexpr uint32_t kStampMask = INT32_MAX;  // milliseconds, which come round after 24 days
  const auto call = static_cast<int>(registers.orig_rax);
  if (call < 0 || call == SYS_close || static_cast<int64_t>(registers.rax) != -EINTR) return;
  registers.rax = platform::kRestartWithoutHandler;
  const uint32_t now = std::chrono::steady_clock::now().time_since_epoch() / std::chrono::milliseconds(1) & kStampMask;
  const uint32_t first_stop = registers.orig_rax >> 32;
  if (first_stop == 0) {
    if (can_stamp_calls()) registers.orig_rax |= uint64_t{now} << 32;
  } else if (const std::optional<CallTimeout> timeout = timeout_of_call(pid, tid, registers)) {
    if (((now - first_stop) & kStampMask) > timeout->milliseconds + 1) registers.rax = timeout->result;
  }
  ptrace(PTRACE_SETREGS, tid, nullptr, &registers);
}

}  // namespace heapscope::process
