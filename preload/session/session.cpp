#include "session/session.h"

#include "stack/modules.h"
#include "system/environment.h"
#include "transport/recorder_link.h"

namespace heapscope::preload {
namespace {

constexpr int kMaxNesting = 8;

std::atomic<bool> has_started;

void start() {
  inherit_seccomp_filters(variable_value(current_environment(), kSeccompVariable));
  const TracerLock lock;
  if (has_started) return;
  start_tracing(lock);
  has_started = true;
}

// A thread that does little but allocate is nearly always inside a hook, where a snapshot must not stop it. This gives
// the snapshot time to find it outside. The wait is short, since the thread may hold a lock that a busy one needs.
void pause_at_closed_gate() {
  std::atomic<uint32_t>& gate = recorder_link.header().gate;
  if (gate == protocol::kGateClosed && recorder_link.check_up())
    futex_wait(gate, protocol::kGateClosed, microseconds(5000));
}

}  // namespace

AddressRange allocator_code, own_code;
HEAPSCOPE_THREAD_LOCAL uint64_t fork_number;

void ensure_started() {
  if (!has_started.load(std::memory_order_acquire) && !TracerLock::is_held_here()) start();
}

void rejoin_after_fork() {
  const bool is_intact = TracerLock::after_fork_in_child();
  const TracerLock lock;
  current_thread = nullptr;
  thread_pool.clear(lock);
  if (!recorder_link.is_up() || !recorder_link.connect({.origin = protocol::JoinCause::kFork,
                                                        .parent_process_id = recorder_link.process_id(),
                                                        .first_sequence = order.next_sequence,
                                                        .fork_number = fork_number},
                                                       lock)) {
    return;
  }
  if (!is_intact) return recorder_link.give_up(protocol::Fault::kForkedMidUpdate);
  current_thread = thread_pool.acquire(lock);
  if (current_thread != nullptr) modules.announce_again(current_thread->ring, lock);
}

bool is_traced_process() {
  const long pid = system_call(SYS_getpid);
  return pid == recorder_link.pid() || (pid < 0 && recorder_link.is_up());  // a sandbox may forbid asking
}

Thread* enter_slowly(uintptr_t return_address) {
  if (Thread* thread = current_thread; thread != nullptr && thread->ready) {
    pause_at_closed_gate();
    return thread;
  }
  if (TracerLock::is_held_here()) return nullptr;
  ensure_started();
  if (thread_pool.is_inherited()) rejoin_after_fork();
  if (!recorder_link.is_up()) return nullptr;

  // A hook inside a hook is the allocator calling itself, possibly by a tail call, or else a signal handler.
  Thread** link = &current_thread;
  for (int depth = 0; *link != nullptr; link = &(*link)->inner) {
    if ((*link)->ready) return *link;
    if (allocator_code.holds(return_address) || own_code.holds(return_address)) return nullptr;
    if (++depth == kMaxNesting) {
      recorder_link.give_up(protocol::Fault::kNestedTooDeep);
      return nullptr;
    }
  }
  const TracerLock lock;
  if (*link == nullptr) *link = thread_pool.acquire(lock);
  return *link;
}

Thread* busy_thread() {
  Thread* busy = nullptr;
  for (Thread* thread = current_thread; thread != nullptr && thread->tid != 0 && !thread->ready;
       thread = thread->inner) {
    busy = thread;
  }
  return busy;
}

}  // namespace heapscope::preload
