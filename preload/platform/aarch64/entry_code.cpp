#include "platform/aarch64/entry_code.h"

#include <bit>
#include <cstring>

#include "abi/aarch64.h"

namespace heapscope::preload {
namespace {

uint32_t instruction_in(const uint8_t* code) {
  uint32_t instruction = 0;
  std::memcpy(&instruction, code, sizeof instruction);
  return instruction;
}

// Two instructions, and then a word that the first loads into a register.
struct WithLiteral {
  WithLiteral(uint32_t into_register, uint64_t value, uint32_t then)
      : load(0x58000040 | into_register), then(then), value(value) {}

  uint32_t load, then;
  uint64_t value;
};

template <typename Instructions>
void put_instructions(uint8_t* place, const Instructions& instructions) {
  static_assert(sizeof instructions <= kStubSize - kOriginalOffset);
  std::memcpy(place, &instructions, sizeof instructions);
}

void move_instruction(uint32_t instruction, uintptr_t from, uint8_t* place) {
  using namespace aarch64;
  constexpr uint32_t kLinkRegister = 30;
  const uintptr_t rest = from + sizeof instruction;
  // For the instruction with this index.
  const auto jump_to = [&](uintptr_t target, size_t index) {
    return jump_by(static_cast<int64_t>(target - reinterpret_cast<uintptr_t>(place + index * sizeof instruction)));
  };
  if (computes_address(instruction)) {
    put_instructions(
        place, WithLiteral(target_register(instruction), address_computed_by(instruction, from), jump_to(rest, 1)));
  } else if (is_direct_call(instruction)) {
    put_instructions(place, WithLiteral(kLinkRegister, rest, jump_to(from + distance_of_jump(instruction), 1)));
  } else if (is_jump(instruction)) {
    put_instructions(place, jump_to(from + distance_of_jump(instruction), 0));
  } else if (const int bits = distance_bits_of_branch(instruction)) {
    const uint32_t over_next = (instruction & ~(((1U << bits) - 1) << 5)) | 2 << 5;
    put_instructions(place,
                     std::array{over_next, jump_to(rest, 1), jump_to(from + distance_of_branch(instruction), 2)});
  } else {
    put_instructions(place, std::array{instruction, jump_to(rest, 1)});
  }
}

}  // namespace

Code displaced_by_jump(Code function) {
  return aarch64::is_movable(instruction_in(function.data())) ? function.first(sizeof(NearJump)) : Code();
}

protocol::MovedCode move_code(Code displaced) {
  protocol::MovedCode moved = {.displaced_size = static_cast<uint8_t>(displaced.size())};
  std::memcpy(moved.displaced, displaced.data(), displaced.size());
  return moved;
}

// A jump through x16 may land where a call may, and no function expects a value there.
void write_stub(uint8_t* stub, const void* hook, const protocol::MovedCode& moved, const uint8_t* entry) {
  constexpr uint32_t kScratchRegister = 16, kJumpThroughScratch = 0xd61f0200;
  put_instructions(stub, WithLiteral(kScratchRegister, reinterpret_cast<uintptr_t>(hook), kJumpThroughScratch));
  move_instruction(instruction_in(moved.displaced), reinterpret_cast<uintptr_t>(entry), stub + kOriginalOffset);
}

NearJump near_jump(const uint8_t* from, const uint8_t* to) {
  return std::bit_cast<NearJump>(aarch64::jump_by(to - from));
}

}  // namespace heapscope::preload
