#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "abi/aarch64.h"

// What the library reads in the machine code of Swift's runtime.
namespace heapscope::preload::swift {

// Our hook writes the header that the runtime would: `mov wN, 3`, and a store of xN at offset 8, alone or in a pair.
inline bool makes_known_headers(const void* allocate) {
  using aarch64::bits_of;
  constexpr size_t kLongestFunction = 48;
  constexpr uint32_t kMoveThree = 0x52800060, kStorePairAtZero = 0xa9000000 >> 15;
  uint32_t holder = UINT32_MAX;
  for (const uint32_t instruction : std::span(static_cast<const uint32_t*>(allocate), kLongestFunction)) {
    const uint32_t target = aarch64::target_register(instruction);
    if (instruction == (kMoveThree | target)) holder = target;
    if (aarch64::stores_word(instruction) && aarch64::constant_of(instruction) == 8 && target == holder) return true;
    if (instruction >> 15 == kStorePairAtZero && bits_of(instruction, 10, 5) == holder) return true;
  }
  return false;
}

// The first few global variables that a function loads a word from; 0 for none.
inline std::array<uintptr_t, 8> variables_that_may_be_called(uintptr_t function, size_t size) {
  std::array<uintptr_t, 8> variables = {};
  size_t count = 0;
  aarch64::BuiltAddresses built;
  for (uintptr_t at = function; at + sizeof(uint32_t) <= function + size && count < variables.size(); at += 4) {
    const uint32_t instruction = *reinterpret_cast<const uint32_t*>(at);
    const uintptr_t variable = built.follow(instruction, at);
    if (variable != 0 && aarch64::loads_word(instruction)) variables[count++] = variable;
  }
  return variables;
}

}  // namespace heapscope::preload::swift
