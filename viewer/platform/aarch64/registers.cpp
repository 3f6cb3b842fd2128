#include "platform/aarch64/registers.h"

#include <fmt/core.h>
#include <linux/futex.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include <algorithm>
#include <bit>
#include <csignal>
#include <cstring>
#include <ctime>
#include <filesystem>

#include "abi/aarch64.h"
#include "platform/aarch64/system_calls.h"

// See do_signal in Linux's arch/arm64/kernel/signal.c for what a stopped thread has been through.
namespace heapscope::platform {
namespace {

// Returns how many bytes it moved.
size_t move_registers(__ptrace_request request, int tid, int set, const void* bytes, size_t size) {
  iovec moved = {const_cast<void*>(bytes), size};
  return ptrace(request, tid, static_cast<long>(set), &moved) == 0 ? moved.iov_len : 0;
}

// The kernel has a call's number only at the entry and the exit of that call.
int kernels_call_number(int tid) {
  int number = -1;
  move_registers(PTRACE_GETREGSET, tid, NT_ARM_SYSTEM_CALL, &number, sizeof number);
  return number;
}

void set_kernels_call_number(int tid, int number) {
  move_registers(PTRACE_SETREGSET, tid, NT_ARM_SYSTEM_CALL, &number, sizeof number);
}

bool is_system_call_at(int tid, uint64_t address) {
  const uint64_t word = ptrace(PTRACE_PEEKTEXT, tid, address & ~uint64_t{7}, nullptr);
  return static_cast<uint32_t>(word >> 8 * (address & 4)) == aarch64::kSystemCallCode;
}

// The kernel hides the result by which it restarts a call, so that result is inferred from the call.
int64_t restart_result_of(const SystemCall& call) {
  switch (call.number) {
    case SYS_nanosleep:
    case SYS_restart_syscall:
      return kRestartWithRemainder;
    case SYS_clock_nanosleep:
      return (call.arguments[1] & TIMER_ABSTIME) != 0 ? kRestartWithoutHandler : kRestartWithRemainder;
    case SYS_futex: {
      const int command = static_cast<int>(call.arguments[1]) & FUTEX_CMD_MASK;
      if (command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET) return kRestartAlways;
      return call.arguments[3] != 0 ? kRestartWithRemainder : kRestartCall;
    }
    case SYS_clone:
    case SYS_clone3:
    case SYS_execve:
      return kRestartAlways;
    case SYS_ppoll:
    case SYS_pselect6:
    case SYS_rt_sigsuspend:
    case SYS_msgrcv:
    case SYS_msgsnd:
    case SYS_io_pgetevents:
      return kRestartWithoutHandler;
    default:
      return kRestartCall;
  }
}

// The result has replaced it in x0. The kernel keeps a copy, which it shows at a stop for seccomp, so this stop is
// called one for a moment. Giving the thread its call's number back would show it too, but newer kernels then
// overwrite the copy with x0.
std::optional<uint64_t> first_argument_of_last_call(int tid) {
  siginfo_t cause = {};
  if (ptrace(PTRACE_GETSIGINFO, tid, nullptr, &cause) != 0) return std::nullopt;
  siginfo_t seccomp = {};
  seccomp.si_signo = cause.si_signo;
  seccomp.si_code = SIGTRAP | PTRACE_EVENT_SECCOMP << 8;
  __ptrace_syscall_info call = {};
  ptrace(PTRACE_SETSIGINFO, tid, nullptr, &seccomp);
  ptrace(PTRACE_GET_SYSCALL_INFO, tid, sizeof call, &call);
  ptrace(PTRACE_SETSIGINFO, tid, nullptr, &cause);
  return call.op == PTRACE_SYSCALL_INFO_SECCOMP ? std::optional<uint64_t>(call.seccomp.args[0]) : std::nullopt;
}

// A thread that has just returned from a handler looks the same, but its last call was rt_sigreturn. The frame from
// which that has restored it still lies below, unless the handler had a stack of its own.
bool may_be_back_from_handler(int tid, const user_regs_struct& general) {
  constexpr uint64_t kSearchedBytes = 8 << 10;
  const std::array<uint64_t, 3> saved = {general.regs[30], general.sp, general.pc};
  std::array<uint64_t, kSearchedBytes / sizeof(uint64_t)> below = {};
  const iovec local = {below.data(), kSearchedBytes};
  const iovec remote = {reinterpret_cast<void*>(general.sp - kSearchedBytes), kSearchedBytes};
  process_vm_readv(tid, &local, 1, &remote, 1, 0);
  return !std::ranges::search(below, saved).empty();
}

bool is_epoll_descriptor(int tid, uint64_t descriptor) {
  std::error_code closed;
  const std::string link = fmt::format("/proc/{}/fd/{}", tid, static_cast<int>(descriptor));
  return std::filesystem::read_symlink(link, closed) == "anon_inode:[eventpoll]";
}

void recall_system_call(int tid, Registers& registers) {
  user_regs_struct& general = registers.general;
  const auto number = static_cast<int>(general.regs[8]);
  if (is_system_call_at(tid, general.pc)) {
    registers.call_number = number;
    general.pc += kSystemCallLength;
    set_result(registers, restart_result_of(system_call_of(registers)));
    return;
  }
  const bool may_be_unfinished = result_of(registers) == -EINTR || result_of(registers) > 0;
  if (!may_be_unfinished || !is_system_call_at(tid, general.pc - kSystemCallLength)) return;
  const std::optional<uint64_t> first = first_argument_of_last_call(tid);
  if (!first || (is_epoll_wait(number) && !is_epoll_descriptor(tid, *first))) return;
  if (may_be_back_from_handler(tid, general)) return;
  registers.call_number = number;
  registers.first_argument = *first;
}

}  // namespace

bool read_registers(int tid, Registers& registers) {
  if (move_registers(PTRACE_GETREGSET, tid, NT_PRSTATUS, &registers.general, sizeof registers.general) == 0)
    return false;
  move_registers(PTRACE_GETREGSET, tid, NT_ARM_TLS, &registers.thread_pointer, sizeof registers.thread_pointer);
  registers.first_argument = registers.general.regs[0];
  registers.call_number = kernels_call_number(tid);
  if (registers.call_number < 0) recall_system_call(tid, registers);
  return true;
}

// At the exit of a call the kernel has yet to look at the result, and so takes the registers as they are.
void write_registers(int tid, const Registers& registers) {
  const bool is_in_call = kernels_call_number(tid) >= 0;
  const user_regs_struct general = is_in_call ? registers.general : ready_to_run(registers);
  move_registers(PTRACE_SETREGSET, tid, NT_PRSTATUS, &general, sizeof general);
  if (is_in_call) set_kernels_call_number(tid, registers.call_number);
}

user_regs_struct ready_to_run(const Registers& registers) {
  user_regs_struct general = registers.general;
  if (will_repeat_call(registers)) {
    general.pc -= kSystemCallLength;
    general.regs[0] = registers.first_argument;
  }
  return general;
}

std::vector<unsigned long long*> data_registers(Registers& registers) {
  std::vector<unsigned long long*> all;
  for (unsigned long long& each : registers.general.regs) all.push_back(&each);
  return all;
}

protocol::FrameRegisters frame_registers(const Registers& registers) {
  const user_regs_struct general = ready_to_run(registers);
  protocol::FrameRegisters frame;
  std::ranges::copy(general.regs, frame.begin());
  frame[kStackPointerNumber] = general.sp;
  frame[kInstructionPointerNumber] = general.pc;
  return frame;
}

// A core does not say whether a thread is in a call, but x8 mostly still names its last.
Registers registers_in_core(const elf_prstatus& status) {
  const auto general = std::bit_cast<user_regs_struct>(status.pr_reg);
  return {general, 0, static_cast<int>(general.regs[8]), general.regs[0]};
}

std::vector<std::byte> vector_state_of(int tid) {
  constexpr size_t kShortRegisters = sizeof(user_fpsimd_struct), kLargestState = 16 << 10;
  std::vector<std::byte> state(kLargestState);
  if (move_registers(PTRACE_GETREGSET, tid, NT_PRFPREG, state.data(), kShortRegisters) != kShortRegisters) return {};
  const std::span rest = std::span(state).subspan(kShortRegisters);
  move_registers(PTRACE_GETREGSET, tid, NT_ARM_SVE, rest.data(), rest.size());
  const LongVectors header = LongVectors::in(rest);
  state.resize(kShortRegisters + (header.are_in_use() ? std::min<size_t>(header.size, rest.size()) : 0));
  return state;
}

void restore_vector_state(int tid, std::span<const std::byte> state) {
  const std::span rest = state.subspan(sizeof(user_fpsimd_struct));
  move_registers(PTRACE_SETREGSET, tid, NT_PRFPREG, state.data(), sizeof(user_fpsimd_struct));
  if (!rest.empty()) move_registers(PTRACE_SETREGSET, tid, NT_ARM_SVE, rest.data(), rest.size());
}

// Every form of the vector registers has them aligned, among headers and flags that look like no pointer.
std::vector<uint64_t> register_words(const protocol::FrameRegisters& general, std::span<const std::byte> vector_state) {
  std::vector<uint64_t> words(general.begin(), general.begin() + kInstructionPointerNumber);
  for (size_t at = 0; at + sizeof(uint64_t) <= vector_state.size(); at += sizeof(uint64_t)) {
    uint64_t word = 0;
    std::memcpy(&word, &vector_state[at], sizeof word);
    if (word != 0) words.push_back(word);
  }
  return words;
}

}  // namespace heapscope::platform
