#include "process/interrupted_call.h"

#include <fmt/core.h>
#include <linux/io_uring.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/xattr.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <filesystem>
#include <vector>

#include "process/live_memory.h"

namespace heapscope::process {
namespace {

using platform::SystemCall;
using Step = InterruptedCall::Step;

// Where epoll_wait and epoll_pwait have their milliseconds.
constexpr size_t kEpollTimeout = 3;

bool is_epoll_wait(const SystemCall& call) { return platform::is_epoll_wait(call.number); }

std::string descriptor_path(int tid, const SystemCall& call) {
  return fmt::format("/proc/{}/fd/{}", tid, static_cast<int>(call.arguments[0]));
}

// The descriptor of the call: "pipe:[7]", "socket:[8]", "/dev/pts/0".
std::string descriptor_name(int tid, const SystemCall& call) {
  std::error_code closed;
  return std::filesystem::read_symlink(descriptor_path(tid, call), closed);
}

bool is_terminal(std::string_view name) {
  return name.starts_with("/dev/pts/") || name.starts_with("/dev/tty") || name == "/dev/ptmx";
}

// A short write to anything else has another cause.
bool may_block_writer(int tid, const SystemCall& call) {
  struct stat status = {};
  stat(descriptor_path(tid, call).c_str(), &status);
  return S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode) || is_terminal(descriptor_name(tid, call));
}

// From any other socket a short read is a whole message.
bool is_stream_socket(int tid, const SystemCall& call) {
  char protocol[32] = {};
  getxattr(descriptor_path(tid, call).c_str(), "system.sockprotoname", protocol, sizeof protocol - 1);
  return std::string_view(protocol).find("TCP") != std::string_view::npos ||
         std::string_view(protocol) == "UNIX-STREAM";
}

// For a call that failed with EINTR. Most do so only when they have a timeout.
bool may_have_timeout(const SystemCall& call) {
  if (is_epoll_wait(call)) return static_cast<int>(call.arguments[kEpollTimeout]) >= 0;
  switch (call.number) {
    case SYS_rt_sigtimedwait:
      return call.arguments[2] != 0;
    case SYS_epoll_pwait2:
    case SYS_semtimedop:
      return call.arguments[3] != 0;
    case SYS_io_getevents:
      return call.arguments[4] != 0;
    case SYS_io_uring_enter:
      return (call.arguments[3] & IORING_ENTER_EXT_ARG) != 0;
    default:
      return call.number != SYS_semop;
  }
}

// The rest of the buffer in which a transfer has come to a halt. `step` is the call that is to move it.
std::optional<Step> rest_of_buffers(std::span<const iovec> buffers, uint64_t done, SystemCall step) {
  for (const iovec& buffer : buffers) {
    if (done >= buffer.iov_len) {
      done -= buffer.iov_len;
      continue;
    }
    step.arguments[1] = reinterpret_cast<uint64_t>(buffer.iov_base) + done;
    step.arguments[2] = buffer.iov_len - done;
    return Step{step, step.arguments[2]};
  }
  return std::nullopt;
}

std::vector<iovec> buffers_at(int tid, uint64_t address, uint64_t count) {
  std::vector<iovec> buffers(std::min<uint64_t>(count, IOV_MAX));
  buffers.resize(read_memory(tid, address, std::as_writable_bytes(std::span(buffers))) / sizeof(iovec));
  return buffers;
}

std::vector<iovec> buffers_of_message(int tid, uint64_t address) {
  msghdr message = {};
  read_memory(tid, address, std::as_writable_bytes(std::span(&message, 1)));
  return buffers_at(tid, reinterpret_cast<uint64_t>(message.msg_iov), message.msg_iovlen);
}

// A message's address and control data went with its first bytes.
std::optional<Step> rest_of_transfer(int tid, const SystemCall& call, uint64_t done) {
  const auto [file, buffer, count, flags, unused, also_unused] = call.arguments;
  const iovec whole = {reinterpret_cast<void*>(buffer), count};
  const auto waits_for_all = [](uint64_t given) { return (given & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL; };
  switch (call.number) {
    case SYS_write:
      return rest_of_buffers({&whole, 1}, done, call);
    case SYS_writev:
      return rest_of_buffers(buffers_at(tid, buffer, count), done, {SYS_write, {file}});
    case SYS_recvfrom:
      if (!waits_for_all(flags)) return std::nullopt;
      [[fallthrough]];
    case SYS_sendto:
      return rest_of_buffers({&whole, 1}, done, {call.number, {file, 0, 0, flags & ~uint64_t{MSG_FASTOPEN}}});
    case SYS_recvmsg:
      if (!waits_for_all(count)) return std::nullopt;
      return rest_of_buffers(buffers_of_message(tid, buffer), done, {SYS_recvfrom, {file, 0, 0, count}});
    case SYS_sendmsg:
      return rest_of_buffers(buffers_of_message(tid, buffer), done, {SYS_sendto, {file, 0, 0, count}});
    case SYS_sendfile:  // which keeps its own position
      if (done >= flags) return std::nullopt;
      return Step{{call.number, {file, buffer, count, flags - done}}, flags - done};
    default:
      return std::nullopt;
  }
}

}  // namespace

std::optional<InterruptedCall> InterruptedCall::find(int tid, platform::Registers& registers) {
  const SystemCall call = platform::system_call_of(registers);
  const int64_t result = platform::result_of(registers);
  if (call.number < 0 || call.number == SYS_close) return std::nullopt;
  if (result == -EINTR) {
    platform::set_result(registers, platform::kRestartWithoutHandler);
    if (may_have_timeout(call)) return InterruptedCall(call, false);
  } else if (result == platform::kRestartCall && (call.number == SYS_read || call.number == SYS_readv)) {
    // The kernel repeats it, but a terminal's own timeout starts anew.
    if (is_terminal(descriptor_name(tid, call))) return InterruptedCall(call, false);
  } else if (result > 0 && rest_of_transfer(tid, call, result)) {
    const bool receives = call.number == SYS_recvfrom || call.number == SYS_recvmsg;
    if (receives ? is_stream_socket(tid, call) : may_block_writer(tid, call)) return InterruptedCall(call, true);
  }
  return std::nullopt;
}

std::optional<Step> InterruptedCall::next_step(int tid, const platform::Registers& registers) const {
  if (is_transfer_) return rest_of_transfer(tid, call_, platform::result_of(registers));
  SystemCall call = call_;
  if (is_epoll_wait(call)) {
    const int64_t waited = (std::chrono::steady_clock::now() - found_at_) / std::chrono::milliseconds(1);
    call.arguments[kEpollTimeout] = std::max<int64_t>(static_cast<int>(call.arguments[kEpollTimeout]) - waited, 0);
  }
  return Step{call};
}

bool InterruptedCall::finish_step(int64_t result, platform::Registers& registers) {
  if (result == -EINTR || platform::asks_for_restart(result)) {
    has_timeout_ |= result == -EINTR;
    return true;
  }
  if (!is_transfer_) platform::set_result(registers, result);
  if (!is_transfer_ || result <= 0) return false;  // the program meets the error in its next call
  platform::set_result(registers, platform::result_of(registers) + result);
  return true;
}

bool InterruptedCall::can_be_interrupted_again() const { return !has_timeout_ || is_epoll_wait(call_); }

}  // namespace heapscope::process
