#include "stack/stack_walker.h"

#include <algorithm>
#include <optional>

#include "system/kernel.h"

namespace heapscope::preload {

bool StackWalker::probe(uintptr_t address) {
  // Pages this close to known ones are taken for the same stack, with the pages between them.
  constexpr uintptr_t kLargestFrame = 256 << 10;
  if (address % sizeof address != 0 || !is_readable(address)) return false;
  uintptr_t begin = page_start(address), end = begin + kPageSize;
  if (address - (readable_begin_ - kLargestFrame) < readable_size_ + 2 * kLargestFrame && readable_size_ != 0) {
    end = std::max(end, readable_begin_ + readable_size_);
    begin = std::min(begin, readable_begin_);
  }
  readable_begin_ = begin;
  readable_size_ = end - begin;
  return true;
}

bool StackWalker::follow_recipe(const Recipe& recipe, Caller& at) {
  const auto evaluate = [&](const Term& term, uintptr_t caller_sp) -> std::optional<uintptr_t> {
    const uintptr_t base = term.base == Term::Base::kSp ? at.sp : term.base == Term::Base::kBp ? at.bp : caller_sp;
    if (!term.loads) return base + term.offset;
    if (!can_read(base + term.offset)) return std::nullopt;
    return *reinterpret_cast<const uintptr_t*>(base + term.offset) + term.addend;
  };
  const auto sp = evaluate(recipe.sp, 0);
  if (!sp || *sp % sizeof *sp != 0) return false;
  const auto ip = evaluate(recipe.ip, *sp), bp = evaluate(recipe.bp, *sp);
  if (!ip || !bp || *ip == 0) return false;
  // An interrupted instruction is looked up like the call before a return address.
  at = {*ip + (recipe.is_signal_frame ? 1 : 0), *sp, *bp};
  return true;
}

StackWalker::Change StackWalker::end_walk(Step* last) {
  const RuleKind kind = last->rule.kind();
  if (kind < RuleKind::kOutermost) last->rule = Rule(RuleKind::kUnusual).in_module(last->rule.module_index());
  if (kind != RuleKind::kOutermost) *++last = {.ip = protocol::kCutFrame};
  last[1].ip = UINTPTR_MAX;
  return {0, static_cast<uint32_t>(last + 1 - steps_), 0};
}

Caller StackWalker::step_out(Caller frame, RingWriter& ring) {
  const Rule rule = modules.rule_for(frame.ip, ring);
  return rule.kind() <= RuleKind::kFromBp && follow_usual(rule, frame) ? frame : Caller{};
}

}  // namespace heapscope::preload
