#pragma once

#include <cstdint>
#include <optional>

#include "platform/common/general_rule.h"
#include "platform/x86_64/processor.h"

// How to get from a frame to its caller on x86-64.
namespace heapscope::preload {

// Where a frame's return address lies, from its caller's stack pointer. A call pushes it, so this needs no room.
struct ReturnOffset {
  constexpr operator intptr_t() const { return -8; }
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
  ReturnOffset return_offset() const { return {}; }
  uint32_t module_index() const { return static_cast<uint32_t>(bits_) >> 16; }
  uintptr_t frame_size() const { return bits_ >> 32; }

  Rule in_module(uint16_t index) const { return Rule(kind(), frame_size(), bp_offset(), index); }
  bool operator==(const Rule&) const = default;

 private:
  uint64_t bits_;
};

inline constexpr uintptr_t kInstructionAlignment = 1;

// After `push %rbp; mov %rsp,%rbp`.
inline constexpr Rule kFramePointerRule(RuleKind::kFromBp, 16, -16);

// The DWARF numbers of bp and of the link register, which this processor lacks.
inline constexpr int kBpNumber = 6, kLinkNumber = -1, kInstructionPointerNumber = 16;

// The compact rule that is equivalent to a general one, if there is one.
std::optional<Rule> usual_rule_for(const GeneralRule& general);

// Learning a rule reads only unwind tables, so it is safe at any address.
inline bool can_learn_at(uintptr_t /*return_address*/, bool (* /*is_readable*/)(uintptr_t)) { return true; }

// glibc's tables describe the frame of a signal, and the start of a coroutine.
inline std::optional<GeneralRule> general_rule_before_tables(uintptr_t /*return_address*/) { return std::nullopt; }
inline bool is_start_of_coroutine(uintptr_t /*return_address*/) { return false; }

// Whether this is the call in GCC's `__do_global_dtors_aux`, which keeps a frame pointer but has no unwind information.
bool is_call_of_finalizer(uintptr_t return_address, bool (*is_readable)(uintptr_t));

// Whether a function starts as Swift's async functions do where they keep a frame pointer.
bool has_async_prologue(uintptr_t function, uintptr_t return_address);

// The function that the instruction before a return address calls, or 0 if that is not written in it.
inline constexpr uintptr_t kDirectCallSize = 5;
uintptr_t direct_callee(uintptr_t return_address);

// Whether a function starts with `push %rbp`, perhaps after an `endbr64`.
bool saves_bp_first(uintptr_t function);

// The stack pointer of a caller that was reached by kFramePointerRule. On this processor it needs no correction.
inline uintptr_t corrected_stack_pointer(const Caller& caller, Rule /*its_rule*/) { return caller.sp; }

}  // namespace heapscope::preload
