#pragma once

#include <elf.h>
#include <sys/procfs.h>
#include <sys/user.h>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "protocol/events.h"

namespace heapscope::platform {

inline constexpr uint64_t kRedZone = 0;
inline constexpr size_t kStackPointerNumber = 31, kInstructionPointerNumber = 32;  // in FrameRegisters

// Whether a function finds this register of FrameRegisters as it left it, when a call returns.
constexpr bool survives_call(size_t number) { return (number >= 19 && number <= 29) || number >= kStackPointerNumber; }

// Whether a signal interrupted a frame, given whether libunwind calls that frame and its callee signal frames.
constexpr bool was_interrupted(bool /*is_signal_frame*/, bool callee_is_signal_frame) { return callee_is_signal_frame; }

// A thread that a stop has taken out of a system call is described as at the call's end: past the instruction, and with
// a result in x0 that may ask for a restart. The kernel shows a tracer something else. It has already forgotten the
// call, and for a restart it has moved the thread back, with the first argument in x0 again.
struct Registers {
  user_regs_struct general;
  uint64_t thread_pointer;
  int call_number;  // negative for none
  uint64_t first_argument;
};

// These access a thread that ptrace has stopped. Reading fails if the thread has ended.
bool read_registers(int tid, Registers& registers);
void write_registers(int tid, const Registers& registers);

// As the thread needs them to run on without the kernel's help.
user_regs_struct ready_to_run(const Registers& registers);

inline uint64_t instruction_pointer(const Registers& registers) { return registers.general.pc; }
inline uint64_t stack_pointer(const Registers& registers) { return registers.general.sp; }
inline uint64_t thread_pointer(const Registers& registers) { return registers.thread_pointer; }
inline void set_instruction_pointer(Registers& registers, uint64_t address) { registers.general.pc = address; }

// The registers in which the program may keep any value.
std::vector<unsigned long long*> data_registers(Registers& registers);

protocol::FrameRegisters frame_registers(const Registers& registers);

// A core has a note for each thread's status, and after it some for its other registers.
Registers registers_in_core(const elf_prstatus& status);
constexpr bool is_vector_note(uint32_t type) { return type == NT_FPREGSET || type == NT_ARM_SVE; }
constexpr bool is_thread_pointer_note(uint32_t type) { return type == NT_ARM_TLS; }

// The start of NT_ARM_SVE. The kernel's own header for it clashes with glibc's.
struct LongVectors {
  static LongVectors in(std::span<const std::byte> bytes) {
    LongVectors header = {};
    if (bytes.size() >= sizeof header) std::memcpy(&header, bytes.data(), sizeof header);
    return header;
  }
  bool are_in_use() const { return (flags & 1) != 0; }

  uint32_t size, most_size;
  uint16_t length, most_length, flags, unused;
};

// All registers of a thread that ptrace holds, other than the general ones: its NT_PRFPREG, and then its NT_ARM_SVE if
// it is using those longer registers. Empty on failure.
std::vector<std::byte> vector_state_of(int tid);
void restore_vector_state(int tid, std::span<const std::byte> state);

// The words of the general and the vector registers, each of which may be the only pointer to a block.
std::vector<uint64_t> register_words(const protocol::FrameRegisters& general, std::span<const std::byte> vector_state);

}  // namespace heapscope::platform
