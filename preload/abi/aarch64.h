#pragma once

#include <array>
#include <cstdint>

// The few instructions that heapscope reads or writes, by the Arm Architecture Reference Manual, chapter C4. Each is
// one 32-bit word with fields at fixed places.
namespace heapscope::aarch64 {

inline constexpr uint32_t kSystemCallCode = 0xd4000001, kReturnCode = 0xd65f03c0;
inline constexpr std::array<uint32_t, 2> kSignalReturnCode = {0xd2801168, kSystemCallCode};  // mov x8, 139; svc 0

constexpr uint32_t bits_of(uint32_t instruction, int first, int count) {
  return instruction >> first & ((1U << count) - 1);
}
constexpr int64_t signed_bits_of(uint32_t instruction, int first, int count) {
  return static_cast<int32_t>(instruction << (32 - first - count)) >> (32 - count);
}

constexpr uint32_t target_register(uint32_t instruction) { return bits_of(instruction, 0, 5); }
constexpr uint32_t base_register(uint32_t instruction) { return bits_of(instruction, 5, 5); }

// b and bl.
constexpr bool is_jump(uint32_t instruction) { return instruction >> 26 == 0x05; }
constexpr bool is_direct_call(uint32_t instruction) { return instruction >> 26 == 0x25; }
constexpr int64_t distance_of_jump(uint32_t instruction) { return 4 * signed_bits_of(instruction, 0, 26); }
constexpr uint32_t jump_by(int64_t distance) { return 0x14000000 | bits_of(distance / 4, 0, 26); }

constexpr bool calls_through_register(uint32_t instruction) { return (instruction & 0xfe600000) == 0xd6200000; }

// Such as nop, a landing pad, or the signing of a return address.
constexpr bool is_hint(uint32_t instruction) { return (instruction & 0xfffff01f) == 0xd503201f; }

// Where a coroutine's function returns to, in glibc's __startcontext: perhaps a landing pad, then `mov x0, x19`,
// `cbnz x0, setcontext` and `b exit`. No other code of glibc looks like this, but a program's own may.
using CodeAtAddress = std::array<uint32_t, 4>;
constexpr bool leaves_coroutine(const CodeAtAddress& code) {
  const uint32_t* body = &code[is_hint(code[0]) ? 1 : 0];
  return body[0] == 0xaa1303e0 && (body[1] & 0xff00001f) == 0xb5000000 && is_jump(body[2]);
}

// b.cond, cbz and cbnz have 19 bits for their distance in words, and tbz and tbnz 14. Gives 0 for any other.
constexpr int distance_bits_of_branch(uint32_t instruction) {
  if (instruction >> 24 == 0x54 || bits_of(instruction, 25, 6) == 0x1a) return 19;
  return bits_of(instruction, 25, 6) == 0x1b ? 14 : 0;
}
constexpr int64_t distance_of_branch(uint32_t instruction) {
  return 4 * signed_bits_of(instruction, 5, distance_bits_of_branch(instruction));
}

// adr, and adrp, which gives the address of a 4 kB page.
constexpr bool computes_address(uint32_t instruction) { return bits_of(instruction, 24, 5) == 0x10; }
constexpr uint64_t address_computed_by(uint32_t instruction, uint64_t at) {
  const int64_t distance = 4 * signed_bits_of(instruction, 5, 19) + bits_of(instruction, 29, 2);
  return instruction >> 31 != 0 ? (at & ~uint64_t{0xfff}) + distance * 4096 : at + distance;
}

// `add xd, xn, N`, `ldr xt, [xn, N]` and `str xt, [xn, N]`, which supply the low 12 bits after an adrp.
constexpr bool adds_constant(uint32_t instruction) { return instruction >> 22 == 0x244; }
constexpr bool loads_word(uint32_t instruction) { return instruction >> 22 == 0x3e5; }
constexpr bool stores_word(uint32_t instruction) { return instruction >> 22 == 0x3e4; }
constexpr uint64_t constant_of(uint32_t instruction) {
  return bits_of(instruction, 10, 12) * (adds_constant(instruction) ? 1 : 8);
}

// Whether the library can make it do the same at another address. A load from beside the code cannot, and a call
// through a register would return to code that no unwinder knows.
constexpr bool is_movable(uint32_t instruction) {
  const bool loads_literal = (instruction & 0x3b000000) == 0x18000000;
  return !loads_literal && !calls_through_register(instruction);
}

// Follows the addresses that straight code builds in registers.
class BuiltAddresses {
 public:
  // The address that the instruction completes, loads from or stores to; 0 if it is none that the code has built.
  constexpr uint64_t follow(uint32_t instruction, uint64_t at) {
    uint64_t& target = registers_[target_register(instruction)];
    if (computes_address(instruction)) {
      target = address_computed_by(instruction, at);
      return instruction >> 31 != 0 ? 0 : target;
    }
    if (!adds_constant(instruction) && !loads_word(instruction) && !stores_word(instruction)) return 0;
    const uint64_t base = registers_[base_register(instruction)];
    const uint64_t address = base != 0 ? base + constant_of(instruction) : 0;
    if (!stores_word(instruction)) target = adds_constant(instruction) ? address : 0;
    return address;
  }

 private:
  std::array<uint64_t, 32> registers_ = {};
};

}  // namespace heapscope::aarch64
