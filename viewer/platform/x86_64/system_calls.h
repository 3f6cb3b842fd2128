#pragma once

#include <sys/syscall.h>

#include <cerrno>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "platform/common/system_call.h"
#include "platform/x86_64/registers.h"

// How the registers of a thread that ptrace holds describe a system call.
namespace heapscope::platform {

inline constexpr uint64_t kSystemCallLength = 2;
inline constexpr std::string_view kSystemCallThenReturn = "\x0f\x05\xc3";                    // syscall; ret
inline constexpr std::string_view kSignalReturn{"\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05", 9};  // mov $15, %rax; syscall

// epoll_wait and epoll_pwait, which count in milliseconds.
inline bool is_epoll_wait(long number) { return number == SYS_epoll_wait || number == SYS_epoll_pwait; }

// Whether the kernel looks at a call's result only after a stop, and so goes by what a tracer has made of it.
inline constexpr bool kRestartsAfterStop = true;

// The call that the thread stopped at the end of.
inline SystemCall system_call_of(const Registers& r) {
  return {static_cast<int>(r.orig_rax), {r.rdi, r.rsi, r.rdx, r.r10, r.r8, r.r9}};
}

inline int64_t result_of(const Registers& registers) { return static_cast<int64_t>(registers.rax); }
inline void set_result(Registers& registers, int64_t result) { registers.rax = result; }

// Whether the kernel will repeat the thread's system call when it runs on.
inline bool will_repeat_call(const Registers& registers) {
  return system_call_of(registers).number >= 0 && asks_for_restart(result_of(registers));
}

// The registers with which a thread goes on at `code`, and not with the call that it was in.
inline Registers jumping_to(uint64_t code, uint64_t stack_pointer, Registers registers) {
  constexpr uint64_t kDirectionFlag = 0x400;
  registers.rip = code;
  registers.rsp = stack_pointer;
  registers.orig_rax = -1;
  registers.eflags &= ~kDirectionFlag;
  return registers;
}

// The registers with which the system call instruction makes this call.
inline Registers calling(const SystemCall& call, Registers r) {
  r.rax = call.number;
  unsigned long long* const slots[] = {&r.rdi, &r.rsi, &r.rdx, &r.r10, &r.r8, &r.r9};
  for (size_t i = 0; i < call.arguments.size(); ++i) *slots[i] = call.arguments[i];
  return r;
}

// The registers with which a thread makes a call at the gadget, and then returns through the signal frame at `frame`.
inline Registers calling_at_gadget(const SystemCall& call, const Gadgets& gadgets, uint64_t frame,
                                   Registers registers) {
  return calling(call, jumping_to(gadgets.system_call, frame, registers));
}

// A call of a function, which is to return to a system call, where its result can be read without raising any signal.
// Unless the call is replaced there, the thread goes on through the signal frame at `frame`.
struct FunctionCall {
  FunctionCall(uint64_t function, std::array<uint64_t, 2> arguments, const Gadgets& gadgets, uint64_t frame,
               const Registers& registers)
      : at_start(jumping_to(function, frame - sizeof(uint64_t), registers)),
        word_below_frame(gadgets.system_call),
        frame_(frame) {
    at_start.rdi = arguments[0];
    at_start.rsi = arguments[1];
    at_start.rax = 0;
  }

  // For a thread at the entry of a system call. Nothing if the function has not returned yet.
  std::optional<uint64_t> result_in(const Registers& r) const {
    const bool has_returned = r.rsp == frame_ && r.rip == word_below_frame + kSystemCallLength;
    return has_returned ? std::optional<uint64_t>(r.orig_rax) : std::nullopt;
  }

  Registers at_start;
  uint64_t word_below_frame;

 private:
  uint64_t frame_;
};

// At the entry of a system call.
inline void replace_call(Registers& registers, long number) { registers.orig_rax = number; }

// The first argument of the call that a thread sleeps in; nothing if it is not asleep.
inline std::optional<uint64_t> first_argument_of_sleeper(const protocol::FrameRegisters& frame,
                                                         uint32_t /*next_instruction*/) {
  constexpr size_t kRax = 0, kRdi = 5;
  const auto result = static_cast<int64_t>(frame[kRax]);
  return result == -EINTR || asks_for_restart(result) ? std::optional(frame[kRdi]) : std::nullopt;
}

}  // namespace heapscope::platform
