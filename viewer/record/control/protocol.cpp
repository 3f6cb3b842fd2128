#include "record/control/protocol.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstddef>

#include "process/proc_files.h"

namespace heapscope::record {

std::optional<std::string> control_prefix(int pid) {
  const std::optional<process::TaskStatus> status = process::task_status(pid);
  const std::vector<int64_t> pids = process::status_numbers(pid, "NSpid");
  if (!status) return std::nullopt;
  return fmt::format("heapscope-control-{}-{}-", pids.empty() ? pid : pids.back(), status->start_ticks);
}

socklen_t fill_abstract_address(sockaddr_un& address, std::string_view name) {
  address = {AF_UNIX};
  return offsetof(sockaddr_un, sun_path) + 1 + name.copy(address.sun_path + 1, sizeof address.sun_path - 1);
}

bool peer_is_trusted(const Descriptor& socket, int pid) {
  ucred peer = {};
  socklen_t size = sizeof peer;
  if (getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) return false;
  if (peer.uid == 0 || peer.uid == geteuid()) return true;
  const std::vector<int64_t> users = process::status_numbers(pid, "Uid");
  return !users.empty() && std::all_of(users.begin(), users.end(), [&](int64_t user) { return user == peer.uid; });
}

}  // namespace heapscope::record
