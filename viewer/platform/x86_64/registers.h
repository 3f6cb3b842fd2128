#pragma once

#include <sys/user.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "protocol/events.h"

namespace heapscope::platform {

inline constexpr uint64_t kRedZone = 128;
inline constexpr size_t kStackPointerNumber = 7, kInstructionPointerNumber = 16;  // in FrameRegisters

protocol::FrameRegisters frame_registers(const user_regs_struct& registers);

// All registers of a thread that ptrace holds, other than the general ones, as an XSAVE area. Empty on failure.
std::vector<std::byte> vector_state_of(int tid);

// The words of the general and the vector registers, each of which may be the only pointer to a block.
std::vector<uint64_t> register_words(const protocol::FrameRegisters& general, std::span<const std::byte> vector_state);

// The kernel's own results for a call that is to be repeated.
inline constexpr int64_t kRestartCall = -512, kRestartWithoutHandler = -514, kRestartWithRemainder = -516;

// Whether the kernel will repeat the thread's system call when it runs on.
inline bool will_repeat_call(const user_regs_struct& registers) {
  const auto result = static_cast<int64_t>(registers.rax);
  return static_cast<int>(registers.orig_rax) >= 0 && result <= kRestartCall && result >= kRestartWithRemainder;
}

}  // namespace heapscope::platform
