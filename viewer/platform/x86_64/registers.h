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
inline constexpr size_t kResultNumber = 0, kFirstArgumentNumber = 5;              // of a system call

// Whether a function finds this register of FrameRegisters as it left it, when a call returns.
constexpr bool survives_call(size_t number) {
  constexpr size_t kRbx = 3, kRbp = 6, kR12 = 12;
  return number == kRbx || number == kRbp || number == kStackPointerNumber || number >= kR12;
}

protocol::FrameRegisters frame_registers(const user_regs_struct& registers);

// All registers of a thread that ptrace holds, other than the general ones, as an XSAVE area. Empty on failure.
std::vector<std::byte> vector_state_of(int tid);

// The words of the general and the vector registers, each of which may be the only pointer to a block.
std::vector<uint64_t> register_words(const protocol::FrameRegisters& general, std::span<const std::byte> vector_state);

}  // namespace heapscope::platform
