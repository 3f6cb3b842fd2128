#pragma once

#include "platform/common/instructions.h"

namespace heapscope::platform {

enum : Register { kRax, kRcx, kRdx, kRbx, kRsp, kRbp, kRsi, kRdi, kR8, kR9 };

inline constexpr Register kStackRegister = kRsp;
inline constexpr std::array<Register, 6> kArgumentRegisters = {kRdi, kRsi, kRdx, kRcx, kR8, kR9};

// The first instruction of code that lies at `address`; nothing if it is cut or unknown. Throws Error without Capstone.
std::optional<Instruction> decode(Code code, uint64_t address);

}  // namespace heapscope::platform
