#include "platform/aarch64/instructions.h"

#include <algorithm>
#include <utility>

#include "abi/aarch64.h"

// Only what compilers use for moving words is decoded. In most forms, register 31 is sp as a base and zero otherwise.
namespace heapscope::platform {
namespace {

using aarch64::bits_of, aarch64::signed_bits_of;
using Steps = std::vector<Instruction>;

Operand constant(int64_t value) { return {.kind = Operand::Kind::kConstant, .size = 8, .value = value}; }

Operand in_register(uint32_t number, uint8_t size = 8) {
  return {Operand::Kind::kRegister, size, static_cast<Register>(number)};
}

Operand register_or_zero(uint32_t number, uint8_t size) {
  return number == kStackRegister ? constant(0) : in_register(number, size);
}

Operand in_memory(uint32_t base, int64_t offset, uint8_t size = 8, uint32_t index = kNoRegister) {
  return {Operand::Kind::kMemory, size, static_cast<Register>(base), static_cast<Register>(index), 1, offset};
}

Instruction step(Operation operation, Operand to = {}, Operand from = {}) {
  return {.operation = operation, .operands = {to, from}};
}

Instruction transfer(bool loads, uint32_t number, Operand memory) {
  return loads ? step(Operation::kMove, in_register(number == kStackRegister ? kOtherRegister : number), memory)
               : step(Operation::kMove, memory, register_or_zero(number, memory.size));
}

// ldp and stp of 64-bit registers, and ldr and str with a 9-bit offset. Either may move its base first or afterwards.
Steps indexed_transfer(uint32_t word, int64_t offset, uint32_t mode, std::initializer_list<uint32_t> numbers) {
  constexpr uint32_t kAfterwards = 1, kFirst = 3;
  const uint32_t base = aarch64::base_register(word);
  Steps steps;
  int64_t at = mode == kAfterwards ? 0 : offset;
  for (const uint32_t number : numbers) {
    steps.push_back(transfer(bits_of(word, 22, 1) != 0, number, in_memory(base, std::exchange(at, at + 8))));
  }
  if (mode == kAfterwards || mode == kFirst)
    steps.push_back(step(Operation::kAdd, in_register(base), constant(offset)));
  return steps;
}

Steps loads_and_stores(uint32_t word) {
  const uint32_t target = aarch64::target_register(word), base = aarch64::base_register(word);
  const bool loads = bits_of(word, 22, 1) != 0;
  if (word >> 25 == 0x54) {
    return indexed_transfer(word, 8 * signed_bits_of(word, 15, 7), bits_of(word, 23, 2),
                            {target, bits_of(word, 10, 5)});
  }
  if ((word & 0xffa00000) == 0xf8000000) {
    return indexed_transfer(word, signed_bits_of(word, 12, 9), bits_of(word, 10, 2), {target});
  }
  if (aarch64::loads_word(word) || aarch64::stores_word(word)) {
    return {transfer(loads, target, in_memory(base, aarch64::constant_of(word)))};
  }
  if (word >> 22 == 0x2e5 || word >> 22 == 0x2e6) {  // ldr of 32 bits, and ldrsw
    return {transfer(true, target, in_memory(base, 4 * bits_of(word, 10, 12), 4))};
  }
  if ((word & 0xffa01c00) == 0xf8200800) {  // with an index that is not scaled
    return {transfer(loads, target, in_memory(base, 0, 8, bits_of(word, 16, 5)))};
  }
  return {};
}

Steps steps_without_place(uint32_t word, uint64_t address) {
  const uint32_t base = aarch64::base_register(word), other = bits_of(word, 16, 5);
  const Operand target = in_register(aarch64::target_register(word), word >> 31 != 0 ? 8 : 4);
  if (aarch64::is_hint(word)) return {step(Operation::kNothing)};
  if (word == aarch64::kReturnCode || (word & 0xfffffbff) == 0xd65f0bff) return {step(Operation::kReturn)};
  if (aarch64::is_jump(word) || aarch64::is_direct_call(word)) {
    const Operation operation = aarch64::is_jump(word) ? Operation::kJump : Operation::kCall;
    return {step(operation, constant(address + aarch64::distance_of_jump(word)))};
  }
  if ((word & 0xffdffc1f) == 0xd61f0000) {
    return {step(bits_of(word, 21, 1) != 0 ? Operation::kCall : Operation::kJump, in_register(base))};
  }
  if (aarch64::computes_address(word)) {
    return {step(Operation::kMove, in_register(target.base), constant(aarch64::address_computed_by(word, address)))};
  }
  if ((word & 0x7fe00000) == 0x52800000) return {step(Operation::kMove, target, constant(bits_of(word, 5, 16)))};
  if ((word & 0x7fe0ffe0) == 0x2a0003e0) return {step(Operation::kMove, target, register_or_zero(other, target.size))};
  if ((word & 0xbfc00000) == 0x91000000) {  // add or sub of a constant
    const int64_t amount = bits_of(word, 10, 12);
    return {step(Operation::kLoadAddress, target, in_memory(base, bits_of(word, 30, 1) != 0 ? -amount : amount))};
  }
  if ((word & 0xffe0fc00) == 0x8b000000) return {step(Operation::kLoadAddress, target, in_memory(base, 0, 8, other))};
  return loads_and_stores(word);
}

}  // namespace

std::vector<Instruction> steps_of(Code code, uint64_t address) {
  Steps steps;
  for_each_instruction(code.first(std::min(code.size(), kInstructionSize)), address,
                       [&](uint32_t word, uint64_t at) { steps = steps_without_place(word, at); });
  for (Instruction& each : steps) {
    each.address = address;
    each.size = kInstructionSize;
  }
  return steps;
}

}  // namespace heapscope::platform
