#include "system/tracer_lock.h"

#include <utility>

namespace heapscope::preload {
namespace {

enum LockState : uint32_t { kUnlocked, kLocked, kContended };

std::atomic<uint32_t> lock_state;
std::atomic<uint32_t> forks_in_progress;
bool is_in_use;  // false while the holder only looks for a fork
HEAPSCOPE_THREAD_LOCAL bool holds_lock;
HEAPSCOPE_THREAD_LOCAL bool is_forking;

void acquire_lock() {
  uint32_t expected = kUnlocked;
  if (lock_state.compare_exchange_strong(expected, kLocked, std::memory_order_acquire)) return;
  while (lock_state.exchange(kContended, std::memory_order_acquire) != kUnlocked) {
    futex_wait(lock_state, kContended, microseconds(1'000'000));
  }
}

void release_lock() {
  if (lock_state.exchange(kUnlocked, std::memory_order_release) == kContended) futex_wake(lock_state, 1);
}

}  // namespace

TracerLock::TracerLock() {
  if (holds_lock) return;
  signals_.emplace();
  for (int patience = 20;; --patience) {
    acquire_lock();
    const uint32_t forks = forks_in_progress.load();
    if (forks == 0 || is_forking || patience == 0) break;
    release_lock();
    futex_wait(forks_in_progress, forks, microseconds(10'000));
  }
  holds_lock = is_in_use = true;
}

TracerLock::~TracerLock() {
  if (!signals_) return;
  holds_lock = is_in_use = false;
  release_lock();
}

bool TracerLock::is_held_here() { return holds_lock; }

bool TracerLock::is_free() { return lock_state == kUnlocked && forks_in_progress == 0; }

void TracerLock::before_fork() {
  is_forking = true;
  ++forks_in_progress;
  const TracerLock wait_for_the_holder;
}

void TracerLock::after_fork_in_parent() {
  is_forking = false;
  if (--forks_in_progress == 0) futex_wake(forks_in_progress);
}

bool TracerLock::after_fork_in_child() {
  is_forking = false;
  forks_in_progress = 0;
  lock_state = kUnlocked;
  return !std::exchange(is_in_use, false);
}

}  // namespace heapscope::preload
