#pragma once

#include <cstdint>
#include <optional>

#include "platform/aarch64/processor.h"
#include "platform/common/general_rule.h"

// How to get from a frame to its caller on AArch64. A call leaves its return address in x30, and the callee saves that
// wherever it likes. With x29 below it, it makes a frame record, which GCC puts at the start of the frame:
//
//   sp, bp -> | x29 | x30 | saved registers | variables | <- the caller's sp
namespace heapscope::preload {

// Where a frame's return address lies, from its caller's stack pointer.
struct ReturnOffset {
  constexpr operator intptr_t() const { return bytes; }

  int32_t bytes = -8;
};

// One word, which the compiler keeps in one register where it would take a struct apart and put it together again.
//
//   63        42 41          23 22     18 17      4 3    0
//  | frame size | return words | bp words | module  | kind |
//
// The return address lies that many words below the caller's sp, and bp, unless its count is 0, that many lower still.
class Rule {
 public:
  static constexpr uint32_t kLargestFrame = (1 << 22) - 1, kMostBpWords = 31;

  Rule() = default;
  explicit constexpr Rule(RuleKind kind, uint32_t frame_size = 0, uint32_t return_words = 0, uint32_t bp_words = 0)
      : bits_(static_cast<uint64_t>(kind) | uint64_t{bp_words} << 18 | uint64_t{return_words} << 23 |
              uint64_t{frame_size} << 42) {}

  RuleKind kind() const { return static_cast<RuleKind>(bits_ & 0xf); }
  intptr_t bp_offset() const { return bp_words() != 0 ? return_offset() - 8 * bp_words() : 0; }
  ReturnOffset return_offset() const { return {-8 * static_cast<int32_t>(bits_ >> 23 & kLargestFrame / 8)}; }
  uint32_t module_index() const { return (bits_ & kModuleBits) >> 4; }
  uintptr_t frame_size() const { return bits_ >> 42; }

  Rule in_module(uint16_t index) const {
    Rule rule;
    rule.bits_ = (bits_ & ~kModuleBits) | uint64_t{index} << 4;
    return rule;
  }
  bool operator==(const Rule&) const = default;

 private:
  static constexpr uint64_t kModuleBits = 0x3fff << 4;

  intptr_t bp_words() const { return bits_ >> 18 & kMostBpWords; }

  uint64_t bits_;
};

inline constexpr uintptr_t kInstructionAlignment = 4;

// After `stp x29, x30, [sp, -16]!; mov x29, sp`.
inline constexpr Rule kFramePointerRule(RuleKind::kFromBp, 16, 1, 1);

// The DWARF numbers of bp and of the link register, and libunwind's for the instruction pointer.
inline constexpr int kBpNumber = 29, kLinkNumber = 30, kInstructionPointerNumber = 32;

// The compact rule that is equivalent to a general one, if there is one.
std::optional<Rule> usual_rule_for(const GeneralRule& general);

// Learning reads the instructions around a return address, and a wrong one may lie between a module's segments.
inline bool can_learn_at(uintptr_t return_address, bool (*is_readable)(uintptr_t)) {
  const uintptr_t first = return_address - 4, last = return_address + 15;
  return is_readable(first) && ((first ^ last) < 4096 || is_readable(last));
}

// For the return address of a signal handler, whose frame no table describes.
std::optional<GeneralRule> general_rule_before_tables(uintptr_t return_address);

// makecontext makes a function return to the first instruction of another, which no table could describe as a call.
bool is_start_of_coroutine(uintptr_t return_address);

// GCC's start files have unwind information here.
inline bool is_call_of_finalizer(uintptr_t /*return_address*/, bool (* /*is_readable*/)(uintptr_t)) { return false; }

// Whether a function starts as Swift's async functions do where they keep a frame pointer.
bool has_async_prologue(uintptr_t function, uintptr_t return_address);

// The function that the instruction before a return address calls, or 0 if that is not written in it.
inline constexpr uintptr_t kDirectCallSize = 4;
uintptr_t direct_callee(uintptr_t return_address);

// Whether a function starts by making a frame record.
bool saves_bp_first(uintptr_t function);

// The stack pointer of a caller that was reached by kFramePointerRule, which takes a frame to end with its record.
uintptr_t corrected_stack_pointer(const Caller& caller, Rule its_rule);

}  // namespace heapscope::preload
