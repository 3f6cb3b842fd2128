#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <string_view>

// What the library reads in the machine code of Swift's runtime.
namespace heapscope::preload::swift {

// Our hook writes the header that the runtime would: `movq $3, 8(%rax)`.
inline bool makes_known_headers(const void* allocate) {
  constexpr size_t kLongestFunction = 128;
  constexpr std::string_view kStore{"\x48\xc7\x40\x08\x03\0\0\0", 8};
  return std::string_view(static_cast<const char*>(allocate), kLongestFunction).find(kStore) != std::string_view::npos;
}

// The first global variable that a function loads into rax, and the first that it jumps through; 0 for none.
inline std::array<uintptr_t, 2> variables_that_may_be_called(uintptr_t function, size_t size) {
  const std::string_view code(reinterpret_cast<const char*>(function), size);
  const auto operand_of = [&](std::string_view instruction) -> uintptr_t {
    const size_t at = code.find(instruction), end = at + instruction.size() + sizeof(int32_t);
    if (at == std::string_view::npos || end > code.size()) return 0;
    int32_t distance = 0;
    std::memcpy(&distance, code.data() + end - sizeof distance, sizeof distance);
    return function + end + distance;
  };
  return {operand_of("\x48\x8b\x05"), operand_of("\xff\x25")};
}

}  // namespace heapscope::preload::swift
