#pragma once

#include <sys/user.h>

#include <cstdint>

namespace heapscope::platform {

// The kernel's own results for a call that is to be repeated.
inline constexpr int64_t kRestartCall = -512, kRestartWithoutHandler = -514, kRestartWithRemainder = -516;

// Whether the kernel will repeat the thread's system call when it runs on.
inline bool will_repeat_call(const user_regs_struct& registers) {
  const auto result = static_cast<int64_t>(registers.rax);
  return static_cast<int>(registers.orig_rax) >= 0 && result <= kRestartCall && result >= kRestartWithRemainder;
}

}  // namespace heapscope::platform
