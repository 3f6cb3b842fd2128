#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "platform/common/instructions.h"

// What compilers and linkers do with a few instructions.
namespace heapscope::platform {

// Whether the code, which lies at `address`, has an instruction that writes a whole register to a global variable.
bool stores_to_global(Code code, uint64_t address, uint64_t variable);

struct LoadedAddress {
  uint64_t address;
  bool is_slot;  // what is loaded is the word there
};

// The constants and the addresses of globals that the code puts into registers, in order.
std::vector<LoadedAddress> addresses_loaded_by(Code code, uint64_t address);

// Fills the bytes from a process's memory, or returns false.
using ReadCode = std::function<bool(uint64_t address, std::span<std::byte> into)>;

// The slot of the global offset table through which the call before this return address went, directly or by a stub.
std::optional<uint64_t> slot_of_imported_callee(const ReadCode& read, uint64_t return_address);

}  // namespace heapscope::platform
