#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>

#include <atomic>
#include <climits>
#include <csignal>
#include <cstdint>
#include <ctime>

#include "protocol/shared_memory.h"
#include "platform/x86_64/processor.h"

#define HEAPSCOPE_EXPORT extern "C" __attribute__((visibility("default")))

// Storage that the loader sets up with each thread, so that reaching it allocates nothing.
#define HEAPSCOPE_THREAD_LOCAL __attribute__((tls_model("initial-exec"))) __thread

namespace heapscope::preload {

using protocol::kPageSize;
constexpr uintptr_t page_start(uintptr_t address) { return address & ~(kPageSize - 1); }
constexpr uintptr_t page_end(uintptr_t address) { return page_start(address + kPageSize - 1); }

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
  return address >= kPageSize && system_call(SYS_rt_sigprocmask, -1, address & ~uintptr_t{7}, 0, 8) != -EFAULT;
}

class SignalsBlocked {
 public:
  SignalsBlocked() {
    const uint64_t all = ~uint64_t{0};
    system_call(SYS_rt_sigprocmask, SIG_SETMASK, &all, &previous_, sizeof all);
  }
  ~SignalsBlocked() { system_call(SYS_rt_sigprocmask, SIG_SETMASK, &previous_, 0, sizeof previous_); }
  SignalsBlocked(const SignalsBlocked&) = delete;

 private:
  uint64_t previous_ = 0;
};

}  // namespace heapscope::preload
