#pragma once

#include <sys/user.h>

#include <array>
#include <cstdint>
#include <string_view>

// How the registers of a thread that ptrace holds describe a system call.
namespace heapscope::platform {

// The kernel's own results for a call that is to be repeated.
inline constexpr int64_t kRestartCall = -512, kRestartWithoutHandler = -514, kRestartWithRemainder = -516;

inline constexpr uint64_t kSystemCallLength = 2;
inline constexpr std::string_view kSystemCallThenReturn = "\x0f\x05\xc3";                    // syscall; ret
inline constexpr std::string_view kSignalReturn{"\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05", 9};  // mov $15, %rax; syscall

struct SystemCall {
  long number = -1;  // negative for none
  std::array<uint64_t, 6> arguments = {};
};

// The call that the thread stopped at the end of.
inline SystemCall system_call_of(const user_regs_struct& r) {
  return {static_cast<int>(r.orig_rax), {r.rdi, r.rsi, r.rdx, r.r10, r.r8, r.r9}};
}

inline int64_t result_of(const user_regs_struct& registers) { return static_cast<int64_t>(registers.rax); }
inline void set_result(user_regs_struct& registers, int64_t result) { registers.rax = result; }

inline bool asks_for_restart(int64_t result) { return result <= kRestartCall && result >= kRestartWithRemainder; }

// Whether the kernel will repeat the thread's system call when it runs on.
inline bool will_repeat_call(const user_regs_struct& registers) {
  return system_call_of(registers).number >= 0 && asks_for_restart(result_of(registers));
}

// The registers with which a thread goes on at `code`, and not with the call that it was in.
inline user_regs_struct jumping_to(uint64_t code, uint64_t stack_pointer, user_regs_struct registers) {
  constexpr uint64_t kDirectionFlag = 0x400;
  registers.rip = code;
  registers.rsp = stack_pointer;
  registers.orig_rax = -1;
  registers.eflags &= ~kDirectionFlag;
  return registers;
}

// The registers with which the system call instruction makes this call.
inline user_regs_struct calling(const SystemCall& call, user_regs_struct r) {
  r.rax = call.number;
  unsigned long long* const slots[] = {&r.rdi, &r.rsi, &r.rdx, &r.r10, &r.r8, &r.r9};
  for (size_t i = 0; i < call.arguments.size(); ++i) *slots[i] = call.arguments[i];
  return r;
}

}  // namespace heapscope::platform
