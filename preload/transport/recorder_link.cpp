#include "transport/recorder_link.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <cstring>

#include "platform/glibc/threads.h"
#include "system/environment.h"
#include "system/own_memory.h"
#include "system/seccomp_trial.h"
#include "transport/start_recorder.h"

namespace heapscope::preload {
namespace {

template <typename... Arguments>
long retried_call(long number, Arguments... arguments) {
  long result = 0;
  do result = system_call(number, arguments...);
  while (result == -EINTR);
  return result;
}

// Fails with -EMFILE unless there is also room for the two descriptors that the recorder sends.
long open_socket() {
  const long socket = system_call(SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
  if (socket < 0) return socket;
  const long spares[] = {system_call(SYS_fcntl, socket, F_DUPFD_CLOEXEC, 0),
                         system_call(SYS_fcntl, socket, F_DUPFD_CLOEXEC, 0)};
  for (const long spare : spares) system_call(SYS_close, spare);
  if (spares[1] != -EMFILE) return socket;
  system_call(SYS_close, socket);
  return -EMFILE;
}

long map_shared(int descriptor, size_t size) {
  const long address = system_call(SYS_mmap, 0, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  if (address < 0) return 0;
  system_call(SYS_madvise, address, size, MADV_DONTFORK);
  system_call(SYS_madvise, address, size, MADV_DONTDUMP);
  return address;
}

}  // namespace

constinit RecorderLink recorder_link;

protocol::Connection& RecorderLink::connection() {
  return *reinterpret_cast<protocol::Connection*>(variable_ + sizeof protocol::kConnectionVariable);
}

void RecorderLink::use_recorder(const char* connection) {
  std::memcpy(variable_, protocol::kConnectionVariable, sizeof protocol::kConnectionVariable);
  variable_[sizeof protocol::kConnectionVariable - 1] = '=';
  std::memcpy(&this->connection(), connection, sizeof(protocol::Connection));
}

bool RecorderLink::find_recorder(const TracerLock& lock) {
  char** environment = current_environment();
  if (const char* value = variable_value(environment, protocol::kConnectionVariable)) {
    if (std::strlen(value) != sizeof(protocol::Connection)) return false;
    use_recorder(value);
    return true;
  }
  char* const* output = find_variable(environment, protocol::kOutputVariable);
  if (output == nullptr) return false;
  try_unknown_seccomp_filters(lock);
  protocol::Connection fresh;
  if (!is_allowed(SYS_socket, AF_UNIX, SOCK_SEQPACKET)) {
    constexpr std::string_view kLine =
        "heapscope: a seccomp filter forbids calls that recording needs; the program runs untraced\n";
    system_call(SYS_write, STDERR_FILENO, kLine.data(), kLine.size());
    return false;
  }
  if (retried_call(SYS_getrandom, &fresh, sizeof fresh, 0) != sizeof fresh) return false;
  fresh.spell();
  use_recorder(reinterpret_cast<const char*>(&fresh));
  if (!start_recorder(fresh, variable_, environment)) return false;
  // The variable is replaced in place, so that descendants join this recording however they are started, and start none
  // of their own.
  *const_cast<char**>(output) = variable_;
  return true;
}

bool RecorderLink::connect(protocol::Hello hello, const TracerLock& lock) {
  up_ = false;
  mapped_count_ = 0;
  try_unknown_seccomp_filters(lock);
  pid_ = static_cast<int>(system_call(SYS_getpid));
  hello.version = protocol::kVersion;
  hello.pid = pid_;
  std::memcpy(hello.secret, connection().process_secret, sizeof hello.secret);

  // A process that has said hello counts as traced, so it must be able to finish.
  if (pid_ < 0 || !is_allowed(SYS_recvmsg, 0, 0, MSG_CMSG_CLOEXEC) ||
      !is_allowed(SYS_mmap, 0, kPageSize, PROT_READ | PROT_WRITE, MAP_SHARED)) {
    return false;
  }
  const long socket = open_socket();
  if (socket >= 0) shake_hands(hello, socket);
  if (socket == -EMFILE) shake_hands_in_own_thread(hello, lock);
  return up_;
}

// The thread has a copy of the table of descriptors, in which it can make room without the program's noticing. This
// thread is stopped until it has ended.
void RecorderLink::shake_hands_in_own_thread(const protocol::Hello& hello, const TracerLock& /*lock*/) {
  constexpr int kFlags = CLONE_VM | CLONE_THREAD | CLONE_SIGHAND | CLONE_VFORK;
  alignas(16) static char stack[32 << 10];
  const auto run = [](void* greeting) {
    for (const int descriptor : {0, 1, 2}) system_call(SYS_close, descriptor);
    const long socket = open_socket();
    if (socket >= 0) recorder_link.shake_hands(*static_cast<const protocol::Hello*>(greeting), socket);
    return 0;
  };
  const int saved_errno = errno;
  if (is_allowed(SYS_clone, kFlags) && is_allowed(SYS_exit)) {
    clone(run, std::end(stack), kFlags, const_cast<protocol::Hello*>(&hello));
  }
  errno = saved_errno;
}

void RecorderLink::shake_hands(const protocol::Hello& hello, long socket) {
  sockaddr_un address;
  const socklen_t address_size = connection().fill_address(address);
  protocol::WelcomeMessage reply;
  const bool answered = retried_call(SYS_connect, socket, &address, address_size) == 0 &&
                        retried_call(SYS_sendto, socket, &hello, sizeof hello, MSG_NOSIGNAL, 0, 0) == sizeof hello &&
                        retried_call(SYS_recvmsg, socket, &reply.message, MSG_CMSG_CLOEXEC) == sizeof reply.welcome;
  system_call(SYS_close, socket);
  const cmsghdr* rights = answered ? CMSG_FIRSTHDR(&reply.message) : nullptr;
  if (rights == nullptr) return;

  int descriptors[2] = {-1, -1};
  std::memcpy(descriptors, CMSG_DATA(rights), rights->cmsg_len - CMSG_LEN(0));
  up_ = std::memcmp(reply.welcome.secret, connection().recorder_secret, sizeof reply.welcome.secret) == 0 &&
        map_shared_memory(descriptors[0], descriptors[1]);
  for (const int descriptor : descriptors) system_call(SYS_close, descriptor);
}

bool RecorderLink::map_shared_memory(int tree, int process) {
  constexpr size_t kFirstBytes = protocol::ring_offset(protocol::kFirstRings);
  tree_ = reinterpret_cast<protocol::TreeHeader*>(map_shared(tree, kPageSize));
  header_ = reinterpret_cast<protocol::ProcessHeader*>(map_shared(process, kFirstBytes));
  if (tree_ == nullptr || header_ == nullptr) {
    // This happens under a low `ulimit -v`. The header's first page is enough to say so.
    static_assert(offsetof(protocol::ProcessHeader, fault) < kPageSize);
    auto* first_page = reinterpret_cast<protocol::ProcessHeader*>(map_shared(process, kPageSize));
    if (first_page != nullptr) first_page->fault = protocol::Fault::kNoMemory;
    return false;
  }
  mapped_[mapped_count_++] = {reinterpret_cast<uintptr_t>(tree_), page_size()};
  mapped_[mapped_count_++] = {reinterpret_cast<uintptr_t>(header_), kFirstBytes};
  last_shared_page_ = reinterpret_cast<uintptr_t>(header_) + kFirstBytes - page_size();
  process_id_ = header_->process_id;
  options_ = header_->options;
  header_->own_regions = reinterpret_cast<uintptr_t>(&own_regions());
  // Under Yama only ancestors may take a snapshot, and a daemon or a plainly preloaded program has no such recorder.
  if (header_->recorder_pid != 0 && header_->recorder_pid != system_call(SYS_getppid)) {
    system_call(SYS_prctl, PR_SET_PTRACER, header_->recorder_pid);
  }
  return true;
}

protocol::RingHeader* RecorderLink::map_rings(uint32_t first, uint32_t end, const TracerLock& /*lock*/) {
  if (first == 0) {
    return reinterpret_cast<protocol::RingHeader*>(reinterpret_cast<char*>(header_) + protocol::ring_offset(0));
  }
  // With an old size of 0, mremap maps the same file again from that page on, which needs no descriptor.
  const size_t size = protocol::ring_offset(end) - protocol::ring_offset(first);
  const long address = system_call(SYS_mremap, last_shared_page_, 0, page_size() + size, MREMAP_MAYMOVE);
  if (address < 0) return nullptr;
  mapped_[mapped_count_++] = {static_cast<uintptr_t>(address), page_size() + size};
  last_shared_page_ = address + size;
  return reinterpret_cast<protocol::RingHeader*>(address + page_size());
}

void RecorderLink::unmap_shared_memory(const TracerLock& /*lock*/) {
  up_ = false;
  if (pid_ != system_call(SYS_getpid)) mapped_count_ = 0;  // a fork inherits none of it
  for (; mapped_count_ != 0; --mapped_count_) {
    system_call(SYS_munmap, mapped_[mapped_count_ - 1].address, mapped_[mapped_count_ - 1].size);
  }
}

bool RecorderLink::check_up() {
  if (!is_up()) return false;
  if (has_owner_died(tree_->recorder_life) || header_->stop.load(std::memory_order_relaxed) != 0) up_ = false;
  return is_up();
}

void RecorderLink::give_up(protocol::Fault fault) {
  if (up_.exchange(false)) header_->fault = fault;
}

void RecorderLink::wake_recorder() {
  ++tree_->doorbell;
  if (tree_->recorder_asleep.load() != 0) futex_wake(tree_->doorbell);
}

}  // namespace heapscope::preload
