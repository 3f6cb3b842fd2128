#pragma once

#include <array>
#include <cstdint>

namespace heapscope::platform {

// The kernel's own results for a call that is to be repeated.
inline constexpr int64_t kRestartCall = -512, kRestartAlways = -513;
inline constexpr int64_t kRestartWithoutHandler = -514, kRestartWithRemainder = -516;

inline bool asks_for_restart(int64_t result) { return result <= kRestartCall && result >= kRestartWithRemainder; }

struct SystemCall {
  long number = -1;  // negative for none
  std::array<uint64_t, 6> arguments = {};
};

// Short sequences of instructions in a process, to which ptrace can send a thread.
struct Gadgets {
  uint64_t system_call = 0;    // makes one, and returns
  uint64_t signal_return = 0;  // calls rt_sigreturn
};

}  // namespace heapscope::platform
