#pragma once

#include <elf.h>
#include <unistd.h>

#include <cstdint>
#include <string_view>

namespace heapscope::platform {

inline constexpr std::string_view kProcessorName = "AArch64";
inline constexpr uint16_t kElfMachine = EM_AARCH64;

inline constexpr int kAddressBits = 48;  // of a program that asks for no more

inline uint64_t page_size() { return getpagesize(); }
using PageBytes = uint32_t;  // counts up to the size of a page

// A signature fills the bits above those of an address, and how many those are is the kernel's choice. The instruction
// does nothing on a processor that signs nothing, where the address may still be from another's core.
inline uint64_t without_signature(uint64_t return_address) {
  uint64_t mask = (uint64_t{1} << kAddressBits) - 1;
  asm("mov x30, %0; hint 7 /* xpaclri */; mov %0, x30" : "+r"(mask) : : "x30");
  return return_address & mask;
}

}  // namespace heapscope::platform
