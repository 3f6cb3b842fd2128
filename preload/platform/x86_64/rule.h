#pragma once

#include <cstdint>
#include <cstring>

#include "platform/x86_64/processor.h"

// How to get from a frame to its caller on x86-64.
namespace heapscope::preload {

enum class RuleKind : uint8_t {
  kMissing,
  kFromSp,         // sp' = sp + frame_size;  ip' = *(sp' - 8);  bp' = bp_offset ? *(sp' + bp_offset) : bp
  kFromBp,         // sp' = bp + frame_size;  the rest likewise
  kUnusual,        // frame_size is the index of a Recipe
  kAsyncFunction,  // a running part of a Swift async function: its caller's context is at *(bp - 8)
  kAsyncCaller,    // a suspended one, which has a context and no frame; only in a walk, never in the cache
  kOutermost,      // the start of a thread
  kDeadEnd,        // code without usable unwind information, which may still keep a frame pointer
};

// One word, which the compiler keeps in one register where it would take a struct apart and put it together again.
class Rule {
 public:
  Rule() = default;
  explicit constexpr Rule(RuleKind kind, uint32_t frame_size = 0, int8_t bp_offset = 0, uint16_t module_index = 0)
      : bits_(static_cast<uint64_t>(kind) | uint64_t{static_cast<uint8_t>(bp_offset)} << 8 |
              uint64_t{module_index} << 16 | uint64_t{frame_size} << 32) {}

  RuleKind kind() const { return static_cast<RuleKind>(bits_ & 0xff); }
  intptr_t bp_offset() const { return static_cast<int8_t>(bits_ >> 8); }
  uint32_t module_index() const { return static_cast<uint32_t>(bits_) >> 16; }
  uintptr_t frame_size() const { return bits_ >> 32; }

  Rule in_module(uint16_t index) const { return Rule(kind(), frame_size(), bp_offset(), index); }
  bool operator==(const Rule&) const = default;

 private:
  uint64_t bits_;
};

// After `push %rbp; mov %rsp,%rbp`.
inline constexpr Rule kFramePointerRule(RuleKind::kFromBp, 16, -16);

// How a Swift async function starts where it keeps a frame pointer: `push %rbp; push %r14; lea 8(%rsp),%rbp`.
inline constexpr uint8_t kAsyncPrologue[] = {0x55, 0x41, 0x56, 0x48, 0x8d, 0x6c, 0x24, 0x08};

// The function that the instruction before a return address calls, or 0 if that is not written in it.
inline constexpr uintptr_t kDirectCallSize = 5;
inline uintptr_t direct_callee(uintptr_t return_address) {
  const auto* call = reinterpret_cast<const uint8_t*>(return_address - kDirectCallSize);
  int32_t distance = 0;
  std::memcpy(&distance, call + 1, sizeof distance);
  return *call == 0xe8 ? return_address + distance : 0;
}

// Whether a function starts with `push %rbp`, perhaps after an `endbr64`.
inline bool saves_bp_first(uintptr_t function) {
  const auto* code = reinterpret_cast<const uint8_t*>(function);
  return code[code[0] == 0xf3 && code[1] == 0x0f ? 4 : 0] == 0x55;
}

// base + offset, or *(base + offset) + addend.
struct Term {
  enum class Base : uint8_t { kSp, kBp, kCallerSp };
  Base base;
  bool loads;
  int32_t offset;
  int32_t addend;
  bool operator==(const Term&) const = default;
};

// For signal frames, realigned stacks and hand-written code.
struct Recipe {
  Term sp, ip, bp;
  bool is_signal_frame;
  bool operator==(const Recipe&) const = default;
};

}  // namespace heapscope::preload
