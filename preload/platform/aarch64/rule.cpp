#include "platform/aarch64/rule.h"

#include <algorithm>
#include <cstddef>
#include <span>

#include "abi/aarch64.h"

namespace heapscope::preload {
namespace {

using namespace aarch64;

std::span<const uint32_t> instructions_at(uintptr_t address, size_t count) {
  return {reinterpret_cast<const uint32_t*>(address), count};
}

// The kernel's frame has the signal's description, and then the context.
constexpr Term saved_by_signal(size_t offset) {
  return {Term::Base::kSp, true, static_cast<int32_t>(sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext) + offset)};
}

}  // namespace

std::optional<Rule> usual_rule_for(const GeneralRule& general) {
  const int32_t size = general.sp.offset;
  const auto is_in_frame = [&](const Term& term) {
    return term.is_word_of_frame() && -term.offset <= size && term.offset % 8 == 0;
  };
  if (general.is_signal_frame || general.sp.loads || static_cast<uint32_t>(size) > Rule::kLargestFrame ||
      !is_in_frame(general.ip)) {
    return std::nullopt;
  }
  const bool saves_bp = general.bp != Term{Term::Base::kBp};
  const uint32_t bp_words = saves_bp ? (general.ip.offset - general.bp.offset) / 8 : 0;
  if (saves_bp && (!is_in_frame(general.bp) || bp_words - 1 >= Rule::kMostBpWords)) return std::nullopt;
  return Rule(general.sp.base == Term::Base::kSp ? RuleKind::kFromSp : RuleKind::kFromBp, size, -general.ip.offset / 8,
              bp_words);
}

std::optional<GeneralRule> general_rule_before_tables(uintptr_t return_address) {
  if (return_address % 4 != 0 || !std::ranges::equal(instructions_at(return_address, 2), kSignalReturnCode)) return {};
  return GeneralRule{.sp = saved_by_signal(offsetof(mcontext_t, sp)),
                     .ip = saved_by_signal(offsetof(mcontext_t, pc)),
                     .bp = saved_by_signal(offsetof(mcontext_t, regs[kBpNumber])),
                     .is_signal_frame = true,
                     .link = saved_by_signal(offsetof(mcontext_t, regs[kLinkNumber]))};
}

// Where __startcontext calls the function, as in glibc 2.41, its unwind table ends the stack. In older versions no call
// comes before the return address, so the table is not found.
bool is_start_of_coroutine(uintptr_t return_address) {
  if (return_address % 4 != 0) return false;
  const uint32_t before = *reinterpret_cast<const uint32_t*>(return_address - 4);
  return !is_direct_call(before) && !calls_through_register(before) &&
         leaves_coroutine(*reinterpret_cast<const CodeAtAddress*>(return_address));
}

bool has_async_prologue(uintptr_t function, uintptr_t return_address) {
  // `str x22, [sp, N]` saves the context, and the next `add x29, sp, N + 8` puts the frame record right above it.
  constexpr size_t kLongestPrologue = 8;
  constexpr uint32_t kSaveContext = 0xf90003f6, kSetBp = 0x910003fd;
  const auto code = instructions_at(function, std::min((return_address - function) / 4, kLongestPrologue));
  return std::ranges::any_of(code, [&](uint32_t instruction) {
    const uint32_t words = bits_of(instruction, 10, 12);
    return instruction == (kSaveContext | words << 10) && std::ranges::count(code, kSetBp | (words + 1) * 8 << 10) != 0;
  });
}

uintptr_t direct_callee(uintptr_t return_address) {
  const uintptr_t call = return_address - kDirectCallSize;
  const uint32_t instruction = call % 4 == 0 ? instructions_at(call, 1)[0] : 0;
  return is_direct_call(instruction) ? call + distance_of_jump(instruction) : 0;
}

bool saves_bp_first(uintptr_t function) {
  constexpr uint32_t kPairAndBase = 0xfe407fff, kSaveRecord = 0xa8007bfd;  // stp x29, x30, [sp, any offset]
  const auto code = instructions_at(function, 3);                          // after hints, or after lowering sp
  return std::ranges::any_of(code, [](uint32_t instruction) { return (instruction & kPairAndBase) == kSaveRecord; });
}

// A caller that saves x29 either points it at its own record, which tells where its frame starts, or uses it for any
// value, which will hardly lie just above.
uintptr_t corrected_stack_pointer(const Caller& caller, Rule its_rule) {
  constexpr uintptr_t kLargestFrame = 64 << 10;
  if (its_rule.kind() != RuleKind::kFromSp || its_rule.bp_offset() != its_rule.return_offset() - 8) return caller.sp;
  const uintptr_t sp = caller.bp - its_rule.bp_offset() - its_rule.frame_size();
  return sp - caller.sp < kLargestFrame && sp % 16 == 0 ? sp : caller.sp;
}

}  // namespace heapscope::preload
