#pragma once

#include <cstdint>
#include <cstring>
#include <span>

namespace heapscope::platform {

// Whether the code, which lies at `address`, has an instruction that writes a whole register to a global variable.
inline bool stores_to_global(std::span<const uint8_t> code, uint64_t address, uint64_t variable) {
  constexpr size_t kLength = 7;  // mov [rip + distance], register: a prefix, the opcode, the operands, the distance
  for (size_t at = 0; at + kLength <= code.size(); ++at) {
    if ((code[at] & 0xf8) != 0x48 || code[at + 1] != 0x89 || (code[at + 2] & 0xc7) != 0x05) continue;
    int32_t distance = 0;
    std::memcpy(&distance, &code[at + 3], sizeof distance);
    if (address + at + kLength + distance == variable) return true;
  }
  return false;
}

}  // namespace heapscope::platform
