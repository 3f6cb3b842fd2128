#include "stack/stack_walker.h"

#include <algorithm>
#include <iterator>
#include <optional>

#include "system/kernel.h"

namespace heapscope::preload {

bool StackWalker::probe(uintptr_t address) {
  // Pages this close to known ones are taken for the same stack, with the pages between them.
  constexpr uintptr_t kLargestFrame = 256 << 10;
  if (address % sizeof address != 0 || !is_readable(address)) return false;
  uintptr_t begin = page_start(address), end = begin + page_size();
  if (address - (readable_begin_ - kLargestFrame) < readable_size_ + 2 * kLargestFrame && readable_size_ != 0) {
    end = std::max(end, readable_begin_ + readable_size_);
    begin = std::min(begin, readable_begin_);
  }
  readable_begin_ = begin;
  readable_size_ = end - begin;
  return true;
}

// In a recursion that takes another way each time, every other frame matches the previous stack by chance. This passes
// over all of those at once. The page of the failing check was just read, so no load can fault.
const Check* StackWalker::last_failing_in_page(const Check* failing) const {
  const uintptr_t page = page_start(failing->slot);
  for (const Check* check = failing - 1; page_start(check->slot) == page; --check)
    failing = __builtin_expect_with_probability(check->holds(), 1, 0.5) ? failing : check;
  return failing;
}

bool StackWalker::follow_general_rule(const GeneralRule& general, Caller& at) {
  const auto evaluate = [&](const Term& term, uintptr_t caller_sp) -> std::optional<uintptr_t> {
    if (term.base == Term::Base::kLink) return link_;
    const uintptr_t base = term.base == Term::Base::kSp ? at.sp : term.base == Term::Base::kBp ? at.bp : caller_sp;
    if (!term.loads) return base + term.offset;
    if (!can_read(base + term.offset)) return std::nullopt;
    return *reinterpret_cast<const uintptr_t*>(base + term.offset) + term.addend;
  };
  const auto sp = evaluate(general.sp, 0);
  if (!sp || *sp % sizeof *sp != 0) return false;
  const auto ip = evaluate(general.ip, *sp), bp = evaluate(general.bp, *sp), link = evaluate(general.link, *sp);
  if (!ip || !bp || !link || *ip == 0) return false;
  link_ = general.is_signal_frame ? *link : 0;
  // An interrupted instruction is looked up like the call before a return address.
  at = {without_signature(*ip) + (general.is_signal_frame ? 1 : 0), *sp, without_signature(*bp)};
  return true;
}

// Without unwind information bp may hold anything, so every page on the way to it is tested.
bool StackWalker::follow_frame_pointer(Caller& at, RingWriter& ring) {
  constexpr uintptr_t kLargestFrame = 64 << 10;
  if (at.bp % sizeof at.bp != 0 || at.bp - at.sp > kLargestFrame) return false;
  for (uintptr_t page = page_start(at.sp - 8) + page_size(); page < at.bp + 16; page += page_size()) {
    if (!is_readable(page)) return false;
  }
  const auto* saved = reinterpret_cast<const uintptr_t*>(at.bp);
  const Caller caller = {without_signature(saved[1]), at.bp + 16, without_signature(saved[0])};
  if (caller.ip - readable_begin_ < readable_size_) return false;
  if (rule_cache.view().find(caller.ip).kind() == RuleKind::kMissing && !is_readable(caller.ip - 1)) return false;

  // In code that leaves bp alone, bp belongs to an outer function, and following it would skip callers. If the call
  // instruction reveals that, the walk ends here. A callee that makes no frame of this kind is a stub, or has ended in
  // a jump.
  const auto has_tables = [&](uintptr_t return_address) {
    return modules.rule_for(return_address, ring).kind() <= RuleKind::kAsyncFunction;
  };
  if (has_tables(caller.ip) && (caller.ip % kPageSize >= kDirectCallSize || is_readable(caller.ip - kDirectCallSize))) {
    const uintptr_t callee = direct_callee(caller.ip);
    if (callee != 0 && has_tables(callee + 1) && saves_bp_first(callee)) return false;
  }
  at = caller;
  return true;
}

bool StackWalker::follow_unusual(Step& step, Caller& at, RingWriter& ring) {
  if (&step == steps_ || (&step)[-1].rule.kind() != RuleKind::kUnusual) link_ = 0;
  if (step.rule.kind() == RuleKind::kUnusual) return follow_general_rule(general_rule_of(step.rule), at);
  if (step.rule.kind() != RuleKind::kDeadEnd || !follow_frame_pointer(at, ring)) return false;
  const uintptr_t sp = corrected_stack_pointer(at, modules.rule_for(at.ip, ring));
  step.rule = (sp == at.sp ? kFramePointerRule : Rule(RuleKind::kUnusual)).in_module(step.rule.module_index());
  at.sp = sp;
  return true;
}

bool StackWalker::can_read_context(uintptr_t address) {
  uintptr_t& known = context_pages_[address / page_size() % std::size(context_pages_)];
  if (address % 16 != 0 || ((known != page_start(address) || known == 0) && !is_readable(address))) return false;
  known = page_start(address);
  return true;
}

// The callers of an async function have no frames. They wait in a list of contexts on the heap, each of which starts
// with the next context and the function that resumes the caller:
//
//    bp - 8: context --> | next | resume | --> | next | resume | --> | 0 | the end of the task |
//
// A step for one has the slot of `resume`, and a bp that puts `next` at bp - 8. Its ip is one byte into that function,
// which is how a return address there would be named. Returns whether the list was followed to its end.
bool StackWalker::add_async_callers(Step*& last, RingWriter& ring) {
  if (last->bp <= last->sp() || !can_read(last->bp - 8)) return false;
  while (last < steps_ + kMaxDepth - 2) {
    const uintptr_t context = *reinterpret_cast<const uintptr_t*>(last->bp - 8);
    last[1] = {.slot = context + 8, .ip = UINTPTR_MAX, .bp = context + 8};
    if (context == 0) return last->rule.kind() == RuleKind::kAsyncCaller;
    if (!can_read_context(context)) return false;
    const uintptr_t ip = without_signature(*reinterpret_cast<const uintptr_t*>(context + 8)) + 1;
    const uint32_t module = modules.rule_for(ip, ring).module_index();
    if (module == Modules::kGeneratedCode) return false;
    ++last;
    last->ip = ip;
    last->rule = Rule(RuleKind::kAsyncCaller).in_module(module);
  }
  return false;
}

StackWalker::Change StackWalker::end_walk(Step* last, RingWriter& ring) {
  if (last->rule.kind() == RuleKind::kAsyncFunction && add_async_callers(last, ring)) {
    return {0, static_cast<uint32_t>(last + 1 - steps_), 0};
  }
  const RuleKind kind = last->rule.kind();
  if (kind < RuleKind::kOutermost) last->rule = Rule(RuleKind::kUnusual).in_module(last->rule.module_index());
  if (kind != RuleKind::kOutermost) *++last = {.ip = protocol::kCutFrame};
  last[1].ip = UINTPTR_MAX;
  return {0, static_cast<uint32_t>(last + 1 - steps_), 0};
}

// Leaves the checks that lie far from sp, as in contexts, to be read from the walker's own list.
void StackWalker::fill_recent_in_part(RecentStacks::Entry& entry, Caller at, uint64_t context) {
  uint32_t outer = innermost_;
  while (outer > entry.outer_check && RecentStacks::can_hold(checks_[outer], at)) --outer;
  if (outer != innermost_) fill_recent(entry, at, context, outer);
}

StackWalker::Depths StackWalker::walk_into(protocol::Word* frames, uintptr_t* sps, const Caller& caller,
                                           RingWriter& ring, uint32_t recent, uint64_t context) {
  const Change change = walk(caller, ring);
  remember(change, frames + change.kept);
  const uint32_t all = change.kept + change.added;
  for (uint32_t inner = 0; inner < change.added; ++inner) {
    const Step& step = steps_[inner];
    sps[all - 1 - inner] = step.ip != protocol::kCutFrame ? step.sp() : UINTPTR_MAX;
  }
  make_recent(recent_[recent], caller, context);
  return {change.kept, all};
}

Caller StackWalker::step_out(Caller frame, RingWriter& ring) {
  const Rule rule = modules.rule_for(frame.ip, ring);
  return rule.kind() <= RuleKind::kFromBp && follow_usual(rule, frame) ? frame : Caller{};
}

}  // namespace heapscope::preload
