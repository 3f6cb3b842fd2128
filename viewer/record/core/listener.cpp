#include "record/core/listener.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/random.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "process/proc_files.h"
#include "record/core/limits.h"
#include "record/core/public_arguments.h"
#include "support/error.h"
#include "support/futex.h"
#include "trace/process_choice.h"

namespace heapscope::record {
namespace {

// Any user can connect and stay silent. A traced process speaks at once, so the oldest callers make room.
constexpr size_t kMaxSilentCallers = 512;

constexpr std::chrono::milliseconds kPollInterval(5);

// A process that is left out samples so seldom that it records no block, at next to no cost. It still reports its
// children, and passes the library on to them.
constexpr protocol::Options kRecordsNothing = {.sample_bytes = uint64_t{1} << 56};

// Without a descriptor to spare, /proc says nothing of a process, which must not be mistaken for its end.
bool is_gone(int pid) {
  if (kill(pid, 0) != 0 && errno == ESRCH) return true;
  const std::optional<process::TaskStatus> status = process::task_status(pid);
  return status && status->has_ended && process::threads_of(pid).size() == 1;
}

bool same_secret(const char (&ours)[24], const char (&theirs)[24]) {
  int difference = 0;  // without an early exit, whose timing would tell how much was right
  for (size_t i = 0; i < sizeof ours; ++i) difference |= ours[i] ^ theirs[i];
  return difference == 0;
}

}  // namespace

Endpoint Endpoint::open() {
  Endpoint endpoint = {{}, Descriptor(::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0))};
  const bool is_random = getrandom(&endpoint.connection, sizeof endpoint.connection, 0) == sizeof endpoint.connection;
  endpoint.connection.spell();
  sockaddr_un address;
  const socklen_t size = endpoint.connection.fill_address(address);
  if (!is_random || bind(endpoint.socket.get(), reinterpret_cast<sockaddr*>(&address), size) != 0 ||
      ::listen(endpoint.socket.get(), SOMAXCONN) != 0) {
    throw Error("cannot open the recorder's socket: {}", errno_text());
  }
  return endpoint;
}

Listener::Listener(Endpoint endpoint, const protocol::Options& for_library, const Options& options)
    : endpoint_(std::move(endpoint)),
      for_library_(for_library),
      options_(options),
      tree_file_(make_shared_file(protocol::kPageSize)),
      tree_page_(MappedMemory::shared(tree_file_, protocol::kPageSize)),
      poller_(epoll_create1(EPOLL_CLOEXEC)),
      waker_(eventfd(0, EFD_CLOEXEC)),
      reserve_(open_for_reading("/")) {
  if (!poller_ || !waker_ || !reserve_) throw Error("cannot listen for processes: {}", errno_text());
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
  pthread_mutex_init(&tree().recorder_life, &attributes);
  pthread_mutex_lock(&tree().recorder_life);

  poll_for(endpoint_.socket, Source::kEndpoint, 0);
  poll_for(waker_, Source::kWaker, 0);
  thread_ = std::thread([this] { listen(); });
}

void Listener::close() {
  if (!thread_.joinable()) return;
  is_closing_ = true;
  eventfd_write(waker_.get(), 1);
  thread_.join();
  endpoint_.socket = {};
}

Listener::~Listener() {
  close();
  // Marks the mutex as the kernel would at our death. Unlocking would follow pointers that the processes can overwrite.
  __atomic_store_n(&tree().recorder_life.__data.__lock, FUTEX_OWNER_DIED, __ATOMIC_RELAXED);
}

void Listener::poll_for(const Descriptor& descriptor, Source source, int key) {
  epoll_event event = {EPOLLIN, {.u64 = uint64_t{static_cast<uint32_t>(source)} << 32 | static_cast<uint32_t>(key)}};
  epoll_ctl(poller_.get(), EPOLL_CTL_ADD, descriptor.get(), &event);
}

void Listener::listen() {
  std::vector<Descriptor> callers;
  for (auto next_poll = std::chrono::steady_clock::time_point::max(); !is_closing_;) {
    using std::chrono::milliseconds, std::chrono::steady_clock;
    if (steady_clock::now() >= next_poll) {
      const milliseconds pause = poll_for_ends();
      next_poll = pause.count() == 0 ? steady_clock::time_point::max() : steady_clock::now() + pause;
    }
    epoll_event event;
    const bool has_polled = next_poll != steady_clock::time_point::max();
    if (epoll_wait(poller_.get(), &event, 1, has_polled ? kPollInterval.count() : -1) != 1) continue;
    const auto key = static_cast<int>(event.data.u64);
    switch (static_cast<Source>(event.data.u64 >> 32)) {
      case Source::kEndpoint:
        accept_caller(callers);
        break;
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
      case Source::kWaker: {
        eventfd_t wakes = 0;
        eventfd_read(waker_.get(), &wakes);
        next_poll = std::min(next_poll, steady_clock::now());
        break;
      }
    }
  }
}

void Listener::accept_caller(std::vector<Descriptor>& callers) {
  const auto accept = [&] {
    return Descriptor(accept4(endpoint_.socket.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
  };
  if (callers.size() == kMaxSilentCallers) callers.erase(callers.begin());
  if (Descriptor caller = accept()) {
    poll_for(caller, Source::kCaller, caller.get());
    callers.push_back(std::move(caller));
  } else if (!callers.empty()) {
    callers.erase(callers.begin());
  } else {
    // A process that is turned away runs on untraced, while one that is never answered would hang.
    reserve_ = {};
    accept();
    reserve_ = open_for_reading("/");
  }
}

void Listener::admit(const Descriptor& caller) {
  protocol::Hello hello;
  ucred peer;
  socklen_t peer_size = sizeof peer;
  if (recv(caller.get(), &hello, sizeof hello, 0) != sizeof hello ||
      !same_secret(endpoint_.connection.process_secret, hello.secret) ||
      getsockopt(caller.get(), SOL_SOCKET, SO_PEERCRED, &peer, &peer_size) != 0) {
    return;
  }
  while (is_crowded_ && !is_closing_) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  if (peer.pid == getpid()) peer.pid = hello.pid;  // gVisor answers with the credentials of the one who asks
  // Under the lock, so that the recorder cannot find itself idle, or see the process's end, before its arrival.
  std::unique_lock lock(mutex_);
  Notice& notice = notices_.emplace_back(Notice{peer.pid});
  try {
    notice.arrival = welcome(caller, hello, peer.pid);
  } catch (const std::exception& error) {
    notice.failure = error.what() + address_space_hint();
    notice.program = process::executable_of(peer.pid);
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
  // A fork is the program that its parent is, whatever title that has given itself since.
  arrival.is_left_out = hello.origin == protocol::JoinCause::kFork ? left_out_.contains(hello.parent_process_id)
                                                                   : !is_chosen(arrival.program, arrival.arguments);
  if (arrival.is_left_out) left_out_.insert(arrival.serial);
  arrival.keeps_arguments = options_.keeps_arguments;
  if (!options_.keeps_arguments) {
    // Now, while the process waits, its folder and files are those that it was started with.
    arrival.arguments = public_arguments(std::move(arrival.arguments), arrival.program,
                                         [&](const std::string& path) { return exists_for(pid, path); });
  }
  auto& header = *arrival.memory.as<protocol::ProcessHeader>();
  header.process_id = arrival.serial;
  header.recorder_pid = hello.pid == pid ? getpid() : 0;
  header.options = arrival.is_left_out ? kRecordsNothing : for_library_;

  protocol::WelcomeMessage reply;
  std::memcpy(reply.welcome.secret, endpoint_.connection.recorder_secret, sizeof reply.welcome.secret);
  const int descriptors[] = {tree_file_.get(), file.get()};
  cmsghdr* rights = CMSG_FIRSTHDR(&reply.message);
  *rights = {CMSG_LEN(sizeof descriptors), SOL_SOCKET, SCM_RIGHTS};
  std::memcpy(CMSG_DATA(rights), descriptors, sizeof descriptors);
  sendmsg(caller.get(), &reply.message, MSG_NOSIGNAL);
  return arrival;
}

bool Listener::is_chosen(const std::string& program, std::span<const std::string> arguments) const {
  return options_.programs.empty() || std::ranges::any_of(options_.programs, [&](const std::string& pattern) {
           return trace::names_program(pattern, program, arguments);
         });
}

void Listener::watch(int pid) {
  const std::lock_guard lock(mutex_);
  watch_locked(pid);
}

void Listener::watch_locked(int pid) {
  if (watched_.contains(pid)) return;
  Descriptor process(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
  if (!process && errno == ESRCH) {
    notices_.push_back({pid});
  } else if (can_spare(process)) {
    poll_for(process, Source::kProcess, pid);
    watched_[pid] = std::move(process);
  } else {  // also in a sandbox whose kernel lacks the call
    watched_[pid] = {};
    if (polled_.empty()) eventfd_write(waker_.get(), 1);
    polled_.insert(pid);
  }
}

// Returns how long to wait before the next poll, which is longer the more processes there are; zero if there are none.
std::chrono::milliseconds Listener::poll_for_ends() {
  std::unique_lock lock(mutex_);
  const std::vector<int> pids(polled_.begin(), polled_.end());
  lock.unlock();
  for (const int pid : pids) {
    if (is_gone(pid)) notice_end(pid);
  }
  return kPollInterval * ((pids.size() + 15) / 16);
}

void Listener::notice_end(int pid) {
  const std::optional<process::TaskStatus> status = process::task_status(pid);
  // The kernel shows a status of 0 to a caller that may not see it. A real exit with 0 is reported by the process
  // itself.
  report_end(pid, status && status->wait_status != 0 ? std::optional(status->wait_status) : std::nullopt);
}

void Listener::report_end(int pid, std::optional<int> wait_status) {
  {
    const std::lock_guard lock(mutex_);
    watched_.erase(pid);
    polled_.erase(pid);
    notices_.push_back({pid, {}, wait_status});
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
