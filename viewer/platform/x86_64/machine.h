#pragma once

#include <elf.h>

#include <cstdint>
#include <string_view>

namespace heapscope::platform {

inline constexpr std::string_view kProcessorName = "x86-64";
inline constexpr uint16_t kElfMachine = EM_X86_64;

inline constexpr int kAddressBits = 47;  // of a program that asks for no more

constexpr uint64_t page_size() { return 4096; }
using PageBytes = uint16_t;  // counts up to the size of a page

constexpr uint64_t without_signature(uint64_t return_address) { return return_address; }

}  // namespace heapscope::platform
