#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

// The headers of this folder are the same for every processor. Each processor's folder implements them.
namespace heapscope::platform {

using Code = std::span<const uint8_t>;

inline constexpr size_t kLongestInstruction = 15;  // of any processor

// The number of a general register. A part of one, such as eax, goes by the name of the whole.
using Register = uint8_t;
inline constexpr Register kOtherRegister = 32, kNoRegister = 33;

struct Operand {
  enum class Kind : uint8_t { kNone, kRegister, kConstant, kMemory };

  // Whether it is memory at the address in `value`, as a global variable is.
  bool is_global() const { return kind == Kind::kMemory && base == kNoRegister && index == kNoRegister; }

  Kind kind = Kind::kNone;
  uint8_t size = 0;
  Register base = kNoRegister;  // or the register itself; kOtherRegister also for an address in a segment
  Register index = kNoRegister;
  uint8_t scale = 1;
  int64_t value = 0;  // a constant or a displacement; what is relative to the instruction is given as an address
};

enum class Operation : uint8_t {
  kOther,
  kNothing,
  kLandingPad,  // for indirect jumps
  kTrap,
  kMove,
  kMoveSigned,  // from 32 bits to 64
  kLoadAddress,
  kAdd,
  kSubtract,
  kXor,
  kPush,
  kPop,
  kLeave,
  kCall,
  kJump,
  kBranch,  // any other instruction that may go to an address that it names
  kReturn,
};

struct Instruction {
  uint64_t end() const { return address + size; }

  // The target of a direct call, jump or branch.
  std::optional<uint64_t> target() const {
    const bool goes = operation == Operation::kCall || operation == Operation::kJump || operation == Operation::kBranch;
    return goes && operands[0].kind == Operand::Kind::kConstant ? std::optional<uint64_t>(operands[0].value)
                                                                : std::nullopt;
  }

  uint64_t address = 0;
  uint8_t size = 0;
  Operation operation = Operation::kOther;
  std::array<Operand, 2> operands;  // the destination comes first
  // For an operand in memory that is relative to the instruction: where its 32-bit distance lies in the bytes.
  std::optional<uint8_t> distance_offset;
};

// What the first instruction of code that lies at `address` does. An instruction that does several things is returned
// as several, each with the whole size. Empty if it is truncated or unknown. Throws Error if it needs Capstone, and
// that is missing.
std::vector<Instruction> steps_of(Code code, uint64_t address);

}  // namespace heapscope::platform
