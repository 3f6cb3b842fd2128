#pragma once

#include <sys/syscall.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <optional>
#include <string_view>

#include "abi/aarch64.h"
#include "platform/aarch64/registers.h"
#include "platform/common/system_call.h"

// How the registers of a thread that ptrace holds describe a system call.
namespace heapscope::platform {

inline constexpr uint64_t kSystemCallLength = 4;
inline constexpr std::string_view kSystemCallThenReturn{"\x01\x00\x00\xd4\xc0\x03\x5f\xd6", 8};  // svc 0; ret
inline constexpr std::string_view kSignalReturn{"\x68\x11\x80\xd2\x01\x00\x00\xd4", 8};          // mov x8, 139; svc 0

// epoll_wait and epoll_pwait, which count in milliseconds. They are one call here.
inline bool is_epoll_wait(long number) { return number == SYS_epoll_pwait; }

// Whether the kernel looks at a call's result only after a stop, and so goes by what a tracer has made of it.
inline constexpr bool kRestartsAfterStop = false;

// The call that the thread stopped at the end of.
inline SystemCall system_call_of(const Registers& registers) {
  const auto& x = registers.general.regs;
  return {registers.call_number, {registers.first_argument, x[1], x[2], x[3], x[4], x[5]}};
}

inline int64_t result_of(const Registers& registers) { return static_cast<int64_t>(registers.general.regs[0]); }
inline void set_result(Registers& registers, int64_t result) { registers.general.regs[0] = result; }

// Whether the kernel will repeat the thread's system call when it runs on.
inline bool will_repeat_call(const Registers& registers) {
  return registers.call_number >= 0 && asks_for_restart(result_of(registers));
}

// The registers with which a thread goes on at `code`, and not with the call that it was in.
inline Registers jumping_to(uint64_t code, uint64_t stack_pointer, Registers registers) {
  constexpr uint64_t kExpectsLandingPad = 3 << 10;
  registers.general.pc = code;
  registers.general.sp = stack_pointer;
  registers.general.pstate &= ~kExpectsLandingPad;
  registers.call_number = -1;
  return registers;
}

// The registers with which the system call instruction makes this call.
inline Registers calling(const SystemCall& call, Registers registers) {
  registers.general.regs[8] = call.number;
  std::ranges::copy(call.arguments, registers.general.regs);
  return registers;
}

// The registers with which a thread makes a call at the gadget, and then returns through the signal frame at `frame`.
inline Registers calling_at_gadget(const SystemCall& call, const Gadgets& gadgets, uint64_t frame,
                                   Registers registers) {
  registers.general.regs[30] = gadgets.signal_return;
  return calling(call, jumping_to(gadgets.system_call, frame, registers));
}

// A call of a function, which is to return to a system call, where its result can be read without raising any signal.
// Unless the call is replaced there, the thread goes on through the signal frame at `frame`.
struct FunctionCall {
  FunctionCall(uint64_t function, std::array<uint64_t, 2> arguments, const Gadgets& gadgets, uint64_t frame,
               const Registers& registers)
      : at_start(jumping_to(function, frame, registers)) {
    std::ranges::copy(arguments, at_start.general.regs);
    at_start.general.regs[30] = gadgets.signal_return;
  }

  // For a thread at the entry of a system call. Nothing if the function has not returned yet.
  std::optional<uint64_t> result_in(const Registers& now) const {
    const bool has_returned =
        now.general.sp == at_start.general.sp && now.general.pc == at_start.general.regs[30] + kSignalReturn.size();
    return has_returned ? std::optional<uint64_t>(now.general.regs[0]) : std::nullopt;
  }

  Registers at_start;
  uint64_t word_below_frame = 0;  // nothing reads it, since the return address is in a register
};

// At the entry of a system call.
inline void replace_call(Registers& registers, long number) { registers.call_number = static_cast<int>(number); }

// The first argument of the call that a thread sleeps in, or 0 if the result has replaced it; nothing if it is not
// asleep.
inline std::optional<uint64_t> first_argument_of_sleeper(const protocol::FrameRegisters& frame,
                                                         uint32_t next_instruction) {
  if (static_cast<int64_t>(frame[0]) == -EINTR) return 0;
  return next_instruction == aarch64::kSystemCallCode ? std::optional(frame[0]) : std::nullopt;
}

}  // namespace heapscope::platform
