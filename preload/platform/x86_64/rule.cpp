#include "platform/x86_64/rule.h"

#include <algorithm>
#include <cstring>
#include <iterator>

namespace heapscope::preload {

std::optional<Rule> usual_rule_for(const GeneralRule& general) {
  constexpr Term kUsualIp = {Term::Base::kCallerSp, true, -8};
  constexpr Term kUnchangedBp = {Term::Base::kBp};
  const auto bp_offset = static_cast<int8_t>(general.bp.offset);
  const bool saves_bp_in_frame =
      general.bp == Term{Term::Base::kCallerSp, true, bp_offset} && bp_offset < -8 && -bp_offset <= general.sp.offset;
  if (general.is_signal_frame || general.sp.loads || general.sp.offset < 8 || general.ip != kUsualIp ||
      (general.bp != kUnchangedBp && !saves_bp_in_frame)) {
    return std::nullopt;
  }
  return Rule(general.sp.base == Term::Base::kSp ? RuleKind::kFromSp : RuleKind::kFromBp, general.sp.offset, bp_offset);
}

// That function is on the stack of every static destructor of a library, so its one call is known by its code:
// `mov %rsp,%rbp; je; mov __dso_handle,%rdi; call`.
bool is_call_of_finalizer(uintptr_t return_address, bool (*is_readable)(uintptr_t)) {
  for (const uint8_t call_size : {5, 6}) {
    const uint8_t code[] = {0x48, 0x89, 0xe5, 0x74, static_cast<uint8_t>(7 + call_size), 0x48, 0x8b, 0x3d};
    const uintptr_t start = return_address - call_size - sizeof(int32_t) - sizeof code;
    if (is_readable(start) && is_readable(start + sizeof code - 1) &&
        std::equal(std::begin(code), std::end(code), reinterpret_cast<const uint8_t*>(start))) {
      return true;
    }
  }
  return false;
}

bool has_async_prologue(uintptr_t function, uintptr_t return_address) {
  // push %rbp; push %r14; lea 8(%rsp),%rbp
  constexpr uint8_t kPrologue[] = {0x55, 0x41, 0x56, 0x48, 0x8d, 0x6c, 0x24, 0x08};
  return function + sizeof kPrologue <= return_address &&
         std::equal(std::begin(kPrologue), std::end(kPrologue), reinterpret_cast<const uint8_t*>(function));
}

uintptr_t direct_callee(uintptr_t return_address) {
  const auto* call = reinterpret_cast<const uint8_t*>(return_address - kDirectCallSize);
  int32_t distance = 0;
  std::memcpy(&distance, call + 1, sizeof distance);
  return *call == 0xe8 ? return_address + distance : 0;
}

bool saves_bp_first(uintptr_t function) {
  const auto* code = reinterpret_cast<const uint8_t*>(function);
  return code[code[0] == 0xf3 && code[1] == 0x0f ? 4 : 0] == 0x55;
}

}  // namespace heapscope::preload
