#include "record/core/listener.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/random.h>

#include <algorithm>
#include <cstring>

#include "process/proc_files.h"
#include "support/error.h"
#include "support/futex.h"

namespace heapscope::record {
namespace {

// Any user can connect and stay silent. A traced process speaks at once, so the oldest callers make room.
constexpr size_t kMaxSilentCallers = 512;

bool same_secret(const char (&ours)[24], const char (&theirs)[24]) {
  int difference = 0;  // without an early exit, whose timing would tell how much was right
  for (size_t i = 0; i < sizeof ours; ++i) difference |= ours[i] ^ theirs[i];
  return difference == 0;
}

}  // namespace

Entrance Entrance::open() {
  Entrance entrance = {{}, Descriptor(::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0))};
  const bool is_random = getrandom(&entrance.connection, sizeof entrance.connection, 0) == sizeof entrance.connection;
  entrance.connection.spell();
  sockaddr_un address;
  const socklen_t size = entrance.connection.fill_address(address);
  if (!is_random || bind(entrance.socket.get(), reinterpret_cast<sockaddr*>(&address), size) != 0 ||
      ::listen(entrance.socket.get(), SOMAXCONN) != 0) {
    throw Error("cannot open the recorder's socket: {}", errno_text());
  }
  return entrance;
}

Listener::Listener(Entrance entrance, const protocol::Options& options)
    : entrance_(std::move(entrance)),
      options_(options),
      tree_file_(make_shared_file(protocol::kPageSize)),
      tree_page_(MappedMemory::shared(tree_file_, protocol::kPageSize)),
      poller_(epoll_create1(EPOLL_CLOEXEC)),
      closing_(eventfd(0, EFD_CLOEXEC)) {
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
  pthread_mutex_init(&tree().recorder_life, &attributes);
  pthread_mutex_lock(&tree().recorder_life);

  poll_for(entrance_.socket, Source::kEntrance, 0);
  poll_for(closing_, Source::kClosing, 0);
  thread_ = std::thread([this] { listen(); });
}

void Listener::close() {
  if (!thread_.joinable()) return;
  eventfd_write(closing_.get(), 1);
  thread_.join();
  entrance_.socket = {};
  // As the kernel would. Unlocking would follow pointers that the processes can overwrite.
  __atomic_store_n(&tree().recorder_life.__data.__lock, FUTEX_OWNER_DIED, __ATOMIC_RELAXED);
}

void Listener::poll_for(const Descriptor& descriptor, Source source, int key) {
  epoll_event event = {EPOLLIN, {.u64 = uint64_t{static_cast<uint32_t>(source)} << 32 | static_cast<uint32_t>(key)}};
  epoll_ctl(poller_.get(), EPOLL_CTL_ADD, descriptor.get(), &event);
}

void Listener::listen() {
  std::vector<Descriptor> callers;
  for (;;) {
    epoll_event event;
    if (epoll_wait(poller_.get(), &event, 1, -1) != 1) continue;
    const auto key = static_cast<int>(event.data.u64);
    switch (static_cast<Source>(event.data.u64 >> 32)) {
      case Source::kEntrance: {
        if (callers.size() == kMaxSilentCallers) callers.erase(callers.begin());
        const Descriptor& caller =
            callers.emplace_back(accept4(entrance_.socket.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
        poll_for(caller, Source::kCaller, caller.get());
        break;
      }
      case Source::kCaller: {
        const auto caller =
            std::find_if(callers.begin(), callers.end(), [&](const Descriptor& each) { return each.get() == key; });
        admit(*caller);
        callers.erase(caller);
        break;
      }
      case Source::kProcess:
        notice_end(key);
        break;
      case Source::kClosing:
        return;
    }
  }
}

void Listener::admit(const Descriptor& caller) {
  protocol::Hello hello;
  ucred peer;
  socklen_t peer_size = sizeof peer;
  if (recv(caller.get(), &hello, sizeof hello, 0) != sizeof hello ||
      !same_secret(entrance_.connection.process_secret, hello.secret) ||
      getsockopt(caller.get(), SOL_SOCKET, SO_PEERCRED, &peer, &peer_size) != 0) {
    return;
  }
  // Under the lock, so that the recorder cannot find itself idle, or see the process's end, before its arrival.
  std::unique_lock lock(mutex_);
  Notice& notice = notices_.emplace_back(Notice{peer.pid});
  try {
    notice.arrival = welcome(caller, hello, peer.pid);
  } catch (const Error& error) {
    notice.failure = error.what();
  }
  watch_locked(peer.pid);
  lock.unlock();
  ring_doorbell();
}

Arrival Listener::welcome(const Descriptor& caller, const protocol::Hello& hello, int pid) {
  if (hello.version != protocol::kVersion) throw Error("it loaded another version of libheapscope.so");
  const Descriptor file = make_shared_file(protocol::ring_offset(protocol::kMaxRings));
  Arrival arrival = {hello,
                     next_serial_++,
                     process::task_status(pid).value_or(process::TaskStatus{}).parent,
                     process::executable_of(pid),
                     process::arguments_of(pid),
                     MappedMemory::shared(file, protocol::ring_offset(protocol::kFirstRings))};
  auto& header = *arrival.memory.as<protocol::ProcessHeader>();
  header.process_id = arrival.serial;
  header.recorder_pid = hello.pid == pid ? getpid() : 0;
  header.options = options_;

  protocol::WelcomeMessage reply;
  std::memcpy(reply.welcome.secret, entrance_.connection.recorder_secret, sizeof reply.welcome.secret);
  const int descriptors[] = {tree_file_.get(), file.get()};
  cmsghdr* rights = CMSG_FIRSTHDR(&reply.message);
  *rights = {CMSG_LEN(sizeof descriptors), SOL_SOCKET, SCM_RIGHTS};
  std::memcpy(CMSG_DATA(rights), descriptors, sizeof descriptors);
  sendmsg(caller.get(), &reply.message, MSG_NOSIGNAL);
  return arrival;
}

void Listener::watch(int pid) {
  const std::lock_guard lock(mutex_);
  watch_locked(pid);
}

void Listener::watch_locked(int pid) {
  if (watched_.contains(pid)) return;
  Descriptor process(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
  if (!process) {
    notices_.push_back({pid});
    return;
  }
  poll_for(process, Source::kProcess, pid);
  watched_[pid] = std::move(process);
}

void Listener::notice_end(int pid) {
  const std::optional<process::TaskStatus> status = process::task_status(pid);
  {
    const std::lock_guard lock(mutex_);
    watched_.erase(pid);
    // The kernel shows 0 to those who may not know, and an exit with 0 is told by the process itself.
    notices_.push_back(
        {pid, {}, status && status->wait_status != 0 ? std::optional(status->wait_status) : std::nullopt});
  }
  ring_doorbell();
}

std::vector<int> Listener::watched() const {
  const std::lock_guard lock(mutex_);
  std::vector<int> pids;
  pids.reserve(watched_.size());
  for (const auto& [pid, descriptor] : watched_) pids.push_back(pid);
  std::sort(pids.begin(), pids.end());
  return pids;
}

std::vector<Notice> Listener::take_notices() {
  const std::lock_guard lock(mutex_);
  return std::exchange(notices_, {});
}

bool Listener::is_idle() const {
  const std::lock_guard lock(mutex_);
  return watched_.empty() && notices_.empty();
}

void Listener::sleep(uint32_t rings, std::chrono::nanoseconds longest) {
  tree().recorder_asleep = 1;
  futex_wait(tree().doorbell, rings, longest);
  tree().recorder_asleep = 0;
}

void Listener::ring_doorbell() {
  ++tree().doorbell;
  futex_wake(tree().doorbell);
}

}  // namespace heapscope::record
