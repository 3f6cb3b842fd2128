#pragma once

#include <cstring>

#include "platform/common/instructions.h"

namespace heapscope::platform {

inline constexpr Register kStackRegister = 31;
inline constexpr std::array<Register, 6> kArgumentRegisters = {0, 1, 2, 3, 4, 5};

inline constexpr size_t kInstructionSize = 4;

// Calls `visit(instruction, its address)` for each whole one in code that lies at `address`.
template <typename Visit>
void for_each_instruction(Code code, uint64_t address, Visit visit) {
  for (size_t at = -address % kInstructionSize; at + kInstructionSize <= code.size(); at += kInstructionSize) {
    uint32_t instruction = 0;
    std::memcpy(&instruction, &code[at], sizeof instruction);
    visit(instruction, address + at);
  }
}

}  // namespace heapscope::platform
