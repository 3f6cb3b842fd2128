#include "platform/x86_64/registers.h"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include <bit>
#include <cstring>

namespace heapscope::platform {

bool read_registers(int tid, Registers& registers) { return ptrace(PTRACE_GETREGS, tid, nullptr, &registers) == 0; }

void write_registers(int tid, const Registers& registers) { ptrace(PTRACE_SETREGS, tid, nullptr, &registers); }

std::vector<unsigned long long*> data_registers(Registers& registers) {
  Registers& r = registers;
  return {&r.rax, &r.rbx, &r.rcx, &r.rdx, &r.rsi, &r.rdi, &r.rbp, &r.r8,
          &r.r9,  &r.r10, &r.r11, &r.r12, &r.r13, &r.r14, &r.r15};
}

Registers registers_in_core(const elf_prstatus& status) { return std::bit_cast<Registers>(status.pr_reg); }

protocol::FrameRegisters frame_registers(const Registers& registers) {
  const Registers& r = registers;
  return {r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8,
          r.r9,  r.r10, r.r11, r.r12, r.r13, r.r14, r.r15, r.rip};
}

// A processor without XSAVE, as many virtual machines present, has only the legacy area.
std::vector<std::byte> vector_state_of(int tid) {
  constexpr size_t kLargestState = 16 << 10;
  std::vector<std::byte> state(kLargestState);
  iovec filled = {state.data(), state.size()};
  const bool is_read = ptrace(PTRACE_GETREGSET, tid, NT_X86_XSTATE, &filled) == 0 ||
                       ptrace(PTRACE_GETREGSET, tid, NT_FPREGSET, &filled) == 0;
  state.resize(is_read ? filled.iov_len : 0);
  return state;
}

void restore_vector_state(int tid, std::span<const std::byte> state) {
  iovec whole = {const_cast<std::byte*>(state.data()), state.size()};
  ptrace(PTRACE_SETREGSET, tid, state.size() == sizeof(user_fpregs_struct) ? NT_FPREGSET : NT_X86_XSTATE, &whole);
}

// The upper parts of the ymm and zmm registers follow the legacy area, at offsets that differ between processors. All
// are aligned, so every word there is taken.
std::vector<uint64_t> register_words(const protocol::FrameRegisters& general, std::span<const std::byte> vector_state) {
  constexpr size_t kFirstXmm = offsetof(user_fpregs_struct, xmm_space);
  std::vector<uint64_t> words(general.begin(), general.begin() + kInstructionPointerNumber);
  for (size_t at = kFirstXmm; at + sizeof(uint64_t) <= vector_state.size(); at += sizeof(uint64_t)) {
    uint64_t word = 0;
    std::memcpy(&word, &vector_state[at], sizeof word);
    if (word != 0) words.push_back(word);
  }
  return words;
}

}  // namespace heapscope::platform
