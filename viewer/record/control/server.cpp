#include "record/control/server.h"

#include <fmt/core.h>
#include <sys/epoll.h>
#include <sys/random.h>

#include <span>

#include "record/core/limits.h"

namespace heapscope::record {
namespace {

constexpr int kWaitingCallers = 64;

void send_reply(const Descriptor& caller, std::string_view message) {
  send(caller.get(), message.data(), std::min(message.size(), kLongestControlMessage), MSG_NOSIGNAL);
}

}  // namespace

void ControlRequest::answer(std::string_view trace) const {
  send_reply(caller, fmt::format("{}{}{}{}", kDone, name, '\0', trace));
}

void ControlRequest::refuse(std::string_view why) const { send_reply(caller, fmt::format("{}{}", kRefused, why)); }

ControlServer::ControlServer() : poller_(epoll_create1(EPOLL_CLOEXEC)) {}

void ControlServer::open(int pid) {
  const std::optional<std::string> prefix = sockets_.contains(pid) ? std::nullopt : control_prefix(pid);
  uint64_t random = 0;
  if (!prefix || getrandom(&random, sizeof random, 0) != sizeof random) return;
  Descriptor listening(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!can_spare(listening)) return;
  sockaddr_un address;
  const socklen_t size = fill_abstract_address(address, fmt::format("{}{:x}", *prefix, random));
  epoll_event event = {EPOLLIN, {.fd = pid}};
  if (bind(listening.get(), reinterpret_cast<sockaddr*>(&address), size) == 0 &&
      listen(listening.get(), kWaitingCallers) == 0 &&
      epoll_ctl(poller_.get(), EPOLL_CTL_ADD, listening.get(), &event) == 0) {
    sockets_[pid] = std::move(listening);
  }
}

void ControlServer::admit_callers() {
  epoll_event events[16];
  const int count = epoll_wait(poller_.get(), events, std::size(events), 0);
  for (const epoll_event& event : std::span(events, std::max(count, 0))) {
    const int pid = event.data.fd;
    for (int taken = 0; taken < kWaitingCallers; ++taken) {
      ControlRequest request = {
          Descriptor(accept4(sockets_[pid].get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)), pid};
      if (!request.caller) break;
      if (!peer_is_trusted(request.caller, pid)) {
        request.refuse(fmt::format("process {} belongs to another user; only its owner or root can ask", pid));
        continue;
      }
      if (silent_.size() == kWaitingCallers) silent_.erase(silent_.begin());
      silent_.push_back(std::move(request));
    }
  }
}

std::vector<ControlRequest> ControlServer::take_requests() {
  admit_callers();
  std::vector<ControlRequest> heard;
  for (ControlRequest& request : std::exchange(silent_, {})) {
    char message[1 + kLongestMarkName];
    const ssize_t size = recv(request.caller.get(), message, sizeof message, 0);
    if (size <= 0) {
      if (size < 0 && errno == EAGAIN) silent_.push_back(std::move(request));
      continue;
    }
    request.kind = static_cast<RequestKind>(message[0]);
    request.name.assign(message + 1, size - 1);
    if (request.kind == RequestKind::kMark || request.kind == RequestKind::kSnapshot)
      heard.push_back(std::move(request));
  }
  return heard;
}

}  // namespace heapscope::record
