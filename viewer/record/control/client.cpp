#include "record/control/client.h"

#include <absl/strings/str_split.h>
#include <fcntl.h>

#include <thread>

#include "process/namespaces.h"
#include "process/proc_files.h"
#include "support/error.h"

namespace heapscope::record {
namespace {

// Looks among the sockets of the network namespace that this thread is in.
Descriptor connect_to_recorder(int pid, const std::string& prefix) {
  const std::string sockets = process::read_proc_file(gettid(), "net/unix");
  for (const absl::string_view line : absl::StrSplit(sockets, '\n')) {
    const size_t at = line.find(" @" + prefix);
    if (at == absl::string_view::npos) continue;
    // The socket does not block, or another user's listener that never accepts could hold us up.
    Descriptor socket(::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    sockaddr_un address;
    const socklen_t size = fill_abstract_address(address, std::string(line.substr(at + 2)));
    if (connect(socket.get(), reinterpret_cast<sockaddr*>(&address), size) == 0 && peer_is_trusted(socket, pid)) {
      fcntl(socket.get(), F_SETFL, 0);
      return socket;
    }
  }
  return {};
}

// A script may ask right after it has started the program, before that has joined its recording.
bool has_just_started(int pid) {
  timespec now = {};
  clock_gettime(CLOCK_BOOTTIME, &now);
  const auto start_ticks = static_cast<double>(process::task_status(pid).value_or(process::TaskStatus{}).start_ticks);
  const double age = now.tv_sec + now.tv_nsec / 1e9 - start_ticks / sysconf(_SC_CLK_TCK);
  return age > -1 && age < 1;
}

Descriptor find_recorder_of(int pid) {
  for (;; std::this_thread::sleep_for(std::chrono::milliseconds(20))) {
    const bool may_join_yet = has_just_started(pid);
    const std::optional<std::string> prefix = control_prefix(pid);
    if (!prefix || !process::is_running(pid)) throw Error("there is no running process {}", pid);
    Descriptor socket = connect_to_recorder(pid, *prefix);
    if (!socket) process::in_network_of(pid, [&] { socket = connect_to_recorder(pid, *prefix); });
    if (socket) return socket;
    if (may_join_yet) continue;
    throw Error(
        "process {0} ({1}) is not being traced; start it with 'heapscope record', or run 'heapscope attach {0}'", pid,
        process::task_name(pid, pid));
  }
}

}  // namespace

Answer ask_recorder(int pid, RequestKind kind, const std::string& name) {
  if (name.size() > kLongestMarkName || name.find('\0') != std::string::npos) {
    throw Error("a name has at most {} bytes, and no zero byte", kLongestMarkName);
  }
  const Descriptor recorder = find_recorder_of(pid);
  const std::string request = static_cast<char>(kind) + name;
  send(recorder.get(), request.data(), request.size(), MSG_NOSIGNAL);

  // A refusal may come before the request was read, which the kernel first reports as a reset.
  std::string reply(kLongestControlMessage, '\0');
  ssize_t size = 0;
  do size = recv(recorder.get(), reply.data(), reply.size(), 0);
  while (size < 0 && (errno == EINTR || errno == ECONNRESET));
  if (size <= 0) throw Error("the recording of process {} ended before it could answer", pid);
  reply.resize(size);
  if (reply[0] != kDone) throw Error("{}", reply.substr(1));
  const std::pair<std::string, std::string> parts = absl::StrSplit(reply.substr(1), '\0');
  return {parts.first, parts.second};
}

}  // namespace heapscope::record
