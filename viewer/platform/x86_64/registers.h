#pragma once

#include <elf.h>
#include <sys/procfs.h>
#include <sys/user.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "protocol/events.h"

namespace heapscope::platform {

inline constexpr uint64_t kRedZone = 128;
inline constexpr size_t kStackPointerNumber = 7, kInstructionPointerNumber = 16;  // in FrameRegisters

// Whether a function finds this register of FrameRegisters as it left it, when a call returns.
constexpr bool survives_call(size_t number) {
  constexpr size_t kRbx = 3, kRbp = 6, kR12 = 12;
  return number == kRbx || number == kRbp || number == kStackPointerNumber ||
         (number >= kR12 && number <= kInstructionPointerNumber);
}

// Whether a signal interrupted a frame, given whether libunwind calls that frame and its callee signal frames.
constexpr bool was_interrupted(bool is_signal_frame, bool /*callee_is_signal_frame*/) { return is_signal_frame; }

using Registers = user_regs_struct;

// These access a thread that ptrace has stopped. Reading fails if the thread has ended.
bool read_registers(int tid, Registers& registers);
void write_registers(int tid, const Registers& registers);

inline uint64_t instruction_pointer(const Registers& registers) { return registers.rip; }
inline uint64_t stack_pointer(const Registers& registers) { return registers.rsp; }
inline uint64_t thread_pointer(const Registers& registers) { return registers.fs_base; }
inline void set_instruction_pointer(Registers& registers, uint64_t address) { registers.rip = address; }

// The registers in which the program may keep any value.
std::vector<unsigned long long*> data_registers(Registers& registers);

protocol::FrameRegisters frame_registers(const Registers& registers);

// A core has a note for each thread's status, and after it some for its other registers.
Registers registers_in_core(const elf_prstatus& status);
constexpr bool is_vector_note(uint32_t type) { return type == NT_FPREGSET || type == NT_X86_XSTATE; }
constexpr bool is_thread_pointer_note(uint32_t /*type*/) { return false; }

// All registers of a thread that ptrace holds, other than the general ones, as an XSAVE area. Empty on failure.
std::vector<std::byte> vector_state_of(int tid);
void restore_vector_state(int tid, std::span<const std::byte> state);

// The words of the general and the vector registers, each of which may be the only pointer to a block.
std::vector<uint64_t> register_words(const protocol::FrameRegisters& general, std::span<const std::byte> vector_state);

}  // namespace heapscope::platform
