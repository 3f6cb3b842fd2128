#include "platform/common/idioms.h"

#include <array>

#include "abi/aarch64.h"
#include "platform/aarch64/instructions.h"

namespace heapscope::platform {

// The variable's page, or the start of its section, may have been put into a register before this code. Only its offset
// in the page is then to be seen.
bool stores_to_global(Code code, uint64_t address, uint64_t variable) {
  constexpr uint32_t kFirstPreserved = 19, kLastPreserved = 28;
  aarch64::BuiltAddresses built;
  bool stores = false;
  for_each_instruction(code, address, [&](uint32_t instruction, uint64_t at) {
    const uint64_t reached = built.follow(instruction, at);
    if (!aarch64::stores_word(instruction)) return;
    const uint32_t base = aarch64::base_register(instruction);
    stores |= reached != 0 ? reached == variable
                           : base >= kFirstPreserved && base <= kLastPreserved &&
                                 aarch64::constant_of(instruction) == variable % 4096;
  });
  return stores;
}

std::vector<LoadedAddress> addresses_loaded_by(Code code, uint64_t address) {
  aarch64::BuiltAddresses built;
  std::vector<LoadedAddress> loaded;
  for_each_instruction(code, address, [&](uint32_t instruction, uint64_t at) {
    const uint64_t reached = built.follow(instruction, at);
    if (reached != 0 && !aarch64::stores_word(instruction))
      loaded.push_back({reached, aarch64::loads_word(instruction)});
  });
  return loaded;
}

// Without a stub, the loading of the slot comes shortly before the call.
std::optional<uint64_t> slot_of_imported_callee(const ReadCode& read, uint64_t return_address) {
  std::array<uint32_t, 4> code;
  uint64_t address = return_address - sizeof code;
  if (!read(address, std::as_writable_bytes(std::span(code)))) return std::nullopt;
  if (aarch64::is_direct_call(code.back())) {
    address = return_address - kInstructionSize + aarch64::distance_of_jump(code.back());
    if (!read(address, std::as_writable_bytes(std::span(code)))) return std::nullopt;
  }
  for (const LoadedAddress loaded :
       addresses_loaded_by({reinterpret_cast<const uint8_t*>(code.data()), sizeof code}, address)) {
    if (loaded.is_slot) return loaded.address;
  }
  return std::nullopt;
}

}  // namespace heapscope::platform
