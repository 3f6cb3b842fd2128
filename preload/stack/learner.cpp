#include "stack/learner.h"

#include <algorithm>
#include <iterator>
#include <optional>

#include "common/signing_marks.h"
#include "common/unwind_table.h"
#include "stack/private_libunwind.h"
#include "system/kernel.h"

// libunwind's local mode takes the loader's lock, so it is driven through accessors. They give it symbolic values
// (placeholders) for the registers and stack words. libunwind only adds offsets to those, so its results spell out a
// rule that holds for every call.
namespace heapscope::preload {
namespace {

using protocol::SigningMarks;

// A symbolic value is an address that no process has, with room for offsets on both sides.
enum Symbol : uint32_t { kSpSymbol, kBpSymbol, kLinkSymbol, kOtherRegisterSymbol, kFirstLoadSymbol };
constexpr unw_word_t kSymbolBase = unw_word_t{0x5a} << 56;
constexpr int kSymbolShift = 40;

constexpr unw_word_t value_of(uint32_t symbol) { return kSymbolBase + (unw_word_t{symbol + 1} << kSymbolShift); }
constexpr bool is_symbolic(unw_word_t value) { return value >> protocol::kAddressBits != 0; }

struct SymbolicStep {
  const Libunwind& libunwind;
  uintptr_t call_address;
  const uint8_t* table;
  unw_word_t loaded_from[8];
  uint32_t load_count;
  Rule rule;
  uintptr_t function;
  SigningMarks signing_marks;
};

GeneralRule general_rules[1024];
uint32_t general_rule_count;

int find_procedure(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t* info, int need_unwind_info, void* argument) {
  SymbolicStep& symbolic = *static_cast<SymbolicStep*>(argument);
  const auto* header = reinterpret_cast<const protocol::UnwindTableHeader*>(symbolic.table);
  std::optional<unw_dyn_info_t> module = header->describe(reinterpret_cast<uintptr_t>(header), ip);
  // After any other failure libunwind may guess, from the frame pointer or the link register.
  if (!module || symbolic.libunwind.search_table(space, ip, &*module, info, need_unwind_info, argument) < 0) {
    return -UNW_ESTOPUNWIND;
  }
  symbolic.function = info->start_ip;
  symbolic.signing_marks.find(*info, [](uint64_t at) { return *reinterpret_cast<uint8_t*>(at); });
  return 0;
}

int read_word(unw_addr_space_t /*space*/, unw_word_t address, unw_word_t* value, int /*write*/, void* argument) {
  SymbolicStep& symbolic = *static_cast<SymbolicStep*>(argument);
  if (!is_symbolic(address)) {
    *value = symbolic.signing_marks.hidden_in(address, *reinterpret_cast<const unw_word_t*>(address));
    return 0;
  }
  uint32_t load = 0;
  while (load < symbolic.load_count && symbolic.loaded_from[load] != address) ++load;
  if (load == std::size(symbolic.loaded_from)) return -UNW_EINVAL;
  if (load == symbolic.load_count) symbolic.loaded_from[symbolic.load_count++] = address;
  *value = value_of(kFirstLoadSymbol + load);
  return 0;
}

int read_register(unw_addr_space_t /*space*/, unw_regnum_t number, unw_word_t* value, int /*write*/, void* argument) {
  *value = number == kInstructionPointerNumber ? static_cast<SymbolicStep*>(argument)->call_address
           : number == UNW_REG_SP              ? value_of(kSpSymbol)
           : number == kBpNumber               ? value_of(kBpSymbol)
           : number == kLinkNumber             ? value_of(kLinkSymbol)
                                               : value_of(kOtherRegisterSymbol);
  return 0;
}

unw_addr_space_t address_space(const Libunwind& libunwind) {
  static unw_accessors_t accessors = {
      .find_proc_info = find_procedure,
      .put_unwind_info = [](unw_addr_space_t, unw_proc_info_t*, void*) {},
      .get_dyn_info_list_addr = [](unw_addr_space_t, unw_word_t*, void*) { return -UNW_ENOINFO; },
      .access_mem = read_word,
      .access_reg = read_register,
      .get_proc_name = [](unw_addr_space_t, unw_word_t, char*, size_t, unw_word_t*, void*) { return -UNW_ENOINFO; }};
  static unw_addr_space_t space;
  if (space == nullptr) space = libunwind.create_address_space(&accessors, 0);
  return space;
}

std::optional<int32_t> offset_from(unw_word_t base, unw_word_t value) {
  const auto offset = static_cast<int64_t>(value - base);
  return offset == static_cast<int32_t>(offset) ? std::optional<int32_t>(offset) : std::nullopt;
}

// `caller_sp` is 0 while that is the value being expressed.
std::optional<Term> express_sum(unw_word_t value, unw_word_t caller_sp) {
  if (const auto offset = offset_from(caller_sp, value); offset && caller_sp != 0) {
    return Term{Term::Base::kCallerSp, false, *offset};
  }
  if (const auto offset = offset_from(value_of(kSpSymbol), value)) return Term{Term::Base::kSp, false, *offset};
  if (const auto offset = offset_from(value_of(kBpSymbol), value)) return Term{Term::Base::kBp, false, *offset};
  return std::nullopt;
}

std::optional<Term> express(const SymbolicStep& symbolic, unw_word_t value, unw_word_t caller_sp) {
  for (uint32_t load = 0; load < symbolic.load_count; ++load) {
    const auto addend = offset_from(value_of(kFirstLoadSymbol + load), value);
    const auto address = addend ? express_sum(symbolic.loaded_from[load], caller_sp) : std::nullopt;
    if (address) return Term{address->base, true, address->offset, *addend};
  }
  return value == value_of(kLinkSymbol) ? Term{Term::Base::kLink} : express_sum(value, 0);
}

Rule condense(const GeneralRule& general) {
  if (const std::optional<Rule> usual = usual_rule_for(general)) return *usual;
  const auto index =
      static_cast<uint32_t>(std::find(general_rules, general_rules + general_rule_count, general) - general_rules);
  if (index == std::size(general_rules)) return Rule(RuleKind::kDeadEnd);
  if (index == general_rule_count) general_rules[general_rule_count++] = general;
  return Rule(RuleKind::kUnusual, index);
}

Rule take_step(SymbolicStep& symbolic) {
  const Libunwind& libunwind = symbolic.libunwind;
  unw_addr_space_t space = address_space(libunwind);
  unw_cursor_t cursor;
  if (space == nullptr || libunwind.init_remote(&cursor, space, &symbolic) < 0) return Rule(RuleKind::kDeadEnd);
  const int stepped = libunwind.step(&cursor);
  if (stepped == 0) return Rule(RuleKind::kOutermost);
  unw_word_t sp = 0, ip = 0, bp = 0;
  if (stepped < 0 || libunwind.get_register(&cursor, UNW_REG_SP, &sp) < 0 ||
      libunwind.get_register(&cursor, UNW_REG_IP, &ip) < 0 || libunwind.get_register(&cursor, kBpNumber, &bp) < 0) {
    return Rule(RuleKind::kDeadEnd);
  }
  const auto sp_term = express(symbolic, sp, 0), ip_term = express(symbolic, ip, sp),
             bp_term = express(symbolic, bp, sp);
  if (!sp_term || !ip_term || !bp_term) return Rule(RuleKind::kDeadEnd);
  return condense({*sp_term, *ip_term, *bp_term, libunwind.is_signal_frame_of(&cursor) > 0});
}

bool is_async_function(uintptr_t function, uintptr_t return_address) {
  return async_scheduler.size != 0 && !async_scheduler.holds(function) && function != 0 &&
         has_async_prologue(function, return_address);
}

}  // namespace

constinit AddressRange async_scheduler;

Rule learn_rule(uintptr_t return_address, const void* table, const TracerLock& lock) {
  alignas(16) static char stack[64 << 10];
  if (!can_learn_at(return_address, is_readable)) return Rule(RuleKind::kDeadEnd);
  if (const std::optional<GeneralRule> known = general_rule_before_tables(return_address)) return condense(*known);
  if (is_start_of_coroutine(return_address)) return Rule(RuleKind::kOutermost);
  if (table == nullptr) return Rule(RuleKind::kDeadEnd);
  const Libunwind* libunwind = private_libunwind(lock);
  if (libunwind == nullptr) return Rule(RuleKind::kDeadEnd);
  const int saved_errno = errno;
  SymbolicStep symbolic = {*libunwind, return_address - 1, static_cast<const uint8_t*>(table)};
  const auto learn = [](void* argument) {
    static_cast<SymbolicStep*>(argument)->rule = take_step(*static_cast<SymbolicStep*>(argument));
  };
  heapscope_call_on_stack(&symbolic, learn, std::end(stack));
  errno = saved_errno;
  if (symbolic.rule.kind() == RuleKind::kDeadEnd && is_call_of_finalizer(return_address, is_readable)) {
    return kFramePointerRule;
  }
  if (symbolic.rule.kind() == RuleKind::kFromBp && is_async_function(symbolic.function, return_address)) {
    return Rule(RuleKind::kAsyncFunction);
  }
  return symbolic.rule;
}

const GeneralRule& general_rule_of(Rule unusual) { return general_rules[unusual.frame_size()]; }

}  // namespace heapscope::preload
