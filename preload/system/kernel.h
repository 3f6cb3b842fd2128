#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>

#include <atomic>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdint>
#include <ctime>

#include "platform/native/processor.h"
#include "protocol/shared_memory.h"
#include "system/seccomp.h"

#define HEAPSCOPE_EXPORT extern "C" __attribute__((visibility("default")))

// Storage that the loader sets up with each thread, so that reaching it allocates nothing.
#define HEAPSCOPE_THREAD_LOCAL __attribute__((tls_model("initial-exec"))) __thread

namespace heapscope::preload {

// Any page is a multiple of kPageSize, so that is a safe step for testing addresses. The kernel maps by page_size().
using protocol::kPageSize;
inline uintptr_t page_start(uintptr_t address) { return address & ~(page_size() - 1); }
inline uintptr_t page_end(uintptr_t address) { return page_start(address + page_size() - 1); }

template <typename... Arguments>
[[gnu::always_inline]] inline bool is_allowed(long number, Arguments... arguments) {
  return !has_seccomp_filters.load(std::memory_order_acquire) || !seccomp_punishes(number, {(long)arguments...});
}

// Any call may fail with -EPERM, because a sandbox would have killed the process for it.
template <typename... Arguments>
[[gnu::always_inline]] inline long system_call(long number, Arguments... arguments) {
  return is_allowed(number, arguments...) ? unfiltered_system_call(number, arguments...) : -EPERM;
}

constexpr timespec microseconds(long count) { return {count / 1'000'000, count % 1'000'000 * 1000}; }

inline void futex_wait(std::atomic<uint32_t>& word, uint32_t expected, timespec timeout) {
  system_call(SYS_futex, &word, FUTEX_WAIT, expected, &timeout);
}
inline void futex_wake(std::atomic<uint32_t>& word, int waiters = INT_MAX) {
  system_call(SYS_futex, &word, FUTEX_WAKE, waiters);
}

inline void sleep_for(timespec duration) { system_call(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &duration, 0); }

// The kernel reads the set before it rejects the invalid command, so this changes nothing.
inline bool is_readable(uintptr_t address) {
  return address >= kPageSize && system_call(SYS_rt_sigprocmask, -1, address & ~uintptr_t{7}, 0, 8) == -EINVAL;
}

// The kernel adds zero to the word, and wakes nobody.
inline bool is_writable(const void* word) {
  return system_call(SYS_futex, word, FUTEX_WAKE_OP_PRIVATE, 0, 0, word, FUTEX_OP(FUTEX_OP_ADD, 0, 0, 0)) >= 0;
}

struct KernelSignalAction {
  using Handler = void (*)(int, siginfo_t*, void*);

  Handler handler;
  unsigned long flags;
  void (*restorer)();
  uint64_t mask;
};
inline constexpr unsigned long kHasRestorer = 0x04000000;

class SignalsBlocked {
 public:
  SignalsBlocked() {
    const uint64_t all = ~uint64_t{0};
    are_blocked_ = system_call(SYS_rt_sigprocmask, SIG_SETMASK, &all, &previous_, sizeof all) == 0;
  }
  ~SignalsBlocked() {
    if (are_blocked_) unfiltered_system_call(SYS_rt_sigprocmask, SIG_SETMASK, &previous_, 0, sizeof previous_);
  }
  SignalsBlocked(const SignalsBlocked&) = delete;

 private:
  uint64_t previous_ = 0;
  bool are_blocked_;
};

}  // namespace heapscope::preload
