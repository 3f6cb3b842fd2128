#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <climits>
#include <cstdint>

// std::atomic's own wait works within one process only.
namespace heapscope {

inline void futex_wait(std::atomic<uint32_t>& word, uint32_t expected, std::chrono::nanoseconds below_a_second) {
  const timespec timeout = {0, below_a_second.count()};
  syscall(SYS_futex, &word, FUTEX_WAIT, expected, &timeout);
}

inline void futex_wake(std::atomic<uint32_t>& word) { syscall(SYS_futex, &word, FUTEX_WAKE, INT_MAX); }

}  // namespace heapscope
