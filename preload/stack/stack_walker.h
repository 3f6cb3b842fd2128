#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "platform/native/processor.h"
#include "protocol/events.h"
#include "stack/learner.h"
#include "stack/modules.h"
#include "stack/recent_stacks.h"
#include "stack/rule_cache.h"
#include "transport/ring_writer.h"

namespace heapscope::preload {

// Captures the stacks of one thread. Consecutive stacks share nearly all their frames, so it walks only until it meets
// a frame of the previous stack, and confirms the rest by rereading the words that the earlier walk depended on.
// Those loads do not depend on each other. They go from the inside out and stop at the first difference, so each is
// one that a plain walk would make too. It never writes to the stack. All zeros is its initial state.
class StackWalker {
 public:
  // Writes an event with the caller's stack.
  template <typename Event>
  [[gnu::always_inline]] void write(RingWriter& ring, const Event& event, const Caller& caller) {
    static_assert(Event::kKind >= protocol::EventTag::kFirstWithStack);
    const Search search = find_recent(caller);
    if (!search.is_found) return walk_and_write(ring, event, Caller(caller), search.index);
    write_without_walk(ring, event, protocol::kKeptOfRecent + search.index);
  }

  // For an event whose stack is not wanted.
  template <typename Event>
  void write_without_stack(RingWriter& ring, const Event& event) {
    write_without_walk(ring, event, 0);
  }

  void forget() { innermost_ = 0; }

  // The parts of `write`, for an interpreter that adds frames of its own. `walk_into` updates two lists, outermost
  // first: the frames, and the stack pointer of each. The stack is stored in the entry `recent` of the cache.
  struct Search {
    bool is_found;
    uint32_t index;  // of the entry that has the stack, or that is to get it
  };
  struct Depths {
    uint32_t kept, all;
  };
  Search find_recent(const Caller& at, uint64_t context = 0);
  Depths walk_into(protocol::Word* frames, uintptr_t* sps, const Caller& caller, RingWriter& ring, uint32_t recent,
                   uint64_t context);

  // The caller of a frame, or all zeros.
  Caller step_out(Caller frame, RingWriter& ring);

 private:
  static constexpr uint32_t kMaxDepth = protocol::kMaxStackDepth;
  static constexpr uint32_t kMaxChecks = 2 * kMaxDepth + 2;

  struct Change {
    uint32_t kept, added;
    uint32_t last_kept_check;
  };

  // What the walk knew about a frame. frames_[i] goes with checks_[i], if that check is of a return address.
  struct Frame {
    uint32_t stamp;                                    // differs from that of every earlier walk
    uint16_t depth;                                    // 0 for any other Check
    bool needs_bp;                                     // whether the frames outside depend on this one's bp
    [[no_unique_address]] ReturnOffset return_offset;  // a slot identifies a frame only together with this
  };

  // A frame of the walk in progress. Its rule's kind is kUnusual if no check can confirm what lies outside.
  struct Step {
    uintptr_t slot, ip, bp;
    Rule rule;
    [[no_unique_address]] ReturnOffset return_offset;

    uintptr_t sp() const { return slot - return_offset; }
  };

  template <typename Event>
  [[gnu::always_inline]] static void write_without_walk(RingWriter& ring, const Event& event, uint32_t kept) {
    put_fields(ring.reserve(1 + protocol::kWordsOf<Event>) + 1, event);
    ring.commit(Event::kKind, 1 + protocol::kWordsOf<Event>, kept);
  }

  template <typename Event>
  [[gnu::noinline]] void walk_and_write(RingWriter& ring, Event event, const Caller& caller, uint32_t recent) {
    const Change change = walk(caller, ring);
    const uint32_t words = 2 + protocol::kWordsOf<Event> + change.added;
    protocol::Word* out = put_fields(ring.reserve(words) + 1, event);
    *out++ = recent;
    remember(change, out);
    ring.commit(Event::kKind, words, change.kept);
    make_recent(recent_[recent], caller, 0);
  }

  bool has_outer_frames_of(const RecentStacks::Entry& entry) const;
  void make_recent(RecentStacks::Entry& entry, const Caller& at, uint64_t context);
  bool fill_recent(RecentStacks::Entry& entry, const Caller& at, uint64_t context, uint32_t outer);
  void fill_recent_in_part(RecentStacks::Entry& entry, Caller at, uint64_t context);
  Change walk(Caller at, RingWriter& ring);
  void remember(Change change, protocol::Word* out);
  const Check* first_failing(const Check* inner) const;
  const Check* last_failing_in_page(const Check* failing) const;
  bool follow_usual(Rule rule, Caller& at);
  bool follow_unusual(Step& step, Caller& at, RingWriter& ring);
  bool follow_general_rule(const GeneralRule& general, Caller& at);
  bool follow_frame_pointer(Caller& at, RingWriter& ring);
  bool add_async_callers(Step*& last, RingWriter& ring);
  bool can_read_context(uintptr_t address);
  Change end_walk(Step* last, RingWriter& ring);
  bool can_read(uintptr_t address) { return address - readable_begin_ < readable_size_ || probe(address); }
  bool probe(uintptr_t address);

  uint32_t innermost_;  // the index of the previous stack's last Check
  uint32_t generation_;
  uint32_t stamp_;
  // Wrong unwind information must not make a walk fault, so it stays within pages that were found readable.
  uintptr_t readable_begin_, readable_size_;
  uintptr_t link_;  // the link register of the frame that a signal interrupted, for the step out of that frame
  RecentStacks recent_;
  Check checks_[kMaxChecks];  // outermost first, after a sentinel
  Frame frames_[kMaxChecks];
  uintptr_t bps_[kMaxChecks];     // where `needs_bp`
  Step steps_[1 + kMaxDepth];     // innermost first, and then where the last one led
  uintptr_t context_pages_[256];  // heap pages that were found readable, by page number
};

// The innermost check outside `inner` that does not hold. Returns checks_ itself if all hold.
[[gnu::always_inline]] inline const Check* StackWalker::first_failing(const Check* inner) const {
  // The last four may overlap those before, which saves a second loop whose end the processor would mispredict.
  const auto four_hold = [](const Check* end) {
    return end[-1].holds() && end[-2].holds() && end[-3].holds() && end[-4].holds();
  };
  if (const Check* const last_four = checks_ + 5; inner >= last_four) [[likely]] {
    while (inner > last_four && four_hold(inner)) inner -= 4;
    if (inner <= last_four && four_hold(last_four)) [[likely]]
      return checks_;
  }
  do --inner;
  while (inner != checks_ && inner->holds());
  return inner;
}

[[gnu::always_inline]] inline bool StackWalker::has_outer_frames_of(const RecentStacks::Entry& entry) const {
  return entry.outer_check == 0 ||
         (entry.outer_check <= innermost_ && frames_[entry.outer_check].stamp == entry.outer_stamp &&
          first_failing(checks_ + entry.outer_check + 1) == checks_);
}

[[gnu::always_inline]] inline StackWalker::Search StackWalker::find_recent(const Caller& at, uint64_t context) {
  const uint64_t key = RecentStacks::key_of(at, rule_cache.generation(), context);
  const uint64_t hash = RecentStacks::first_hash(at, key);
  uint32_t index = RecentStacks::index_of(hash);
  if (uintptr_t difference = 0; !recent_[index].holds(at, key, difference)) [[unlikely]] {
    if (recent_[index].is_empty()) return {false, index};
    const uint32_t first = std::exchange(index, RecentStacks::index_of(RecentStacks::next_hash(hash, difference)));
    // Chance decides, so that two stacks that alternate soon have one entry each.
    if (!recent_[index].holds(at, key, difference))
      return {false, recent_[index].is_empty() || __builtin_parity(stamp_) != 0 ? index : first};
  }
  return {has_outer_frames_of(recent_[index]), index};
}

[[gnu::always_inline]] inline bool StackWalker::fill_recent(RecentStacks::Entry& entry, const Caller& at,
                                                            uint64_t context, uint32_t outer) {
  entry.outer_check = outer;
  entry.outer_stamp = frames_[outer].stamp;
  return RecentStacks::fill(entry, at, frames_[innermost_].needs_bp, RecentStacks::key_of(at, generation_, context),
                            {checks_ + outer + 1, checks_ + innermost_ + 1});
}

[[gnu::always_inline]] inline void StackWalker::make_recent(RecentStacks::Entry& entry, const Caller& at,
                                                            uint64_t context) {
  if (!fill_recent(entry, at, context, innermost_ - std::min(innermost_, RecentStacks::kChecks))) [[unlikely]]
    fill_recent_in_part(entry, at, context);
}

[[gnu::always_inline]] inline bool StackWalker::follow_usual(Rule rule, Caller& at) {
  uintptr_t sp = at.sp + rule.frame_size();
  const intptr_t return_offset = rule.return_offset(), lowest_offset = std::min(rule.bp_offset(), return_offset);
  if (rule.kind() == RuleKind::kFromBp) {
    sp = at.bp + rule.frame_size();
    if (sp <= at.sp || !can_read(sp + lowest_offset)) [[unlikely]]
      return false;
  }
  if (!can_read(sp + return_offset)) [[unlikely]]
    return false;
  // Whether a frame saves bp is too irregular for a branch.
  const uintptr_t saved_bp = without_signature(*reinterpret_cast<const uintptr_t*>(sp + lowest_offset));
  at = {without_signature(*reinterpret_cast<const uintptr_t*>(sp + return_offset)), sp,
        __builtin_expect_with_probability(rule.bp_offset() != 0, 1, 0.5) ? saved_bp : at.bp};
  return true;
}

[[gnu::always_inline]] inline StackWalker::Change StackWalker::walk(Caller at, RingWriter& ring) {
  if (generation_ != rule_cache.generation() || innermost_ == 0) [[unlikely]] {
    generation_ = rule_cache.generation();
    innermost_ = 0;
    checks_[0].slot = UINTPTR_MAX;
  }
  const RuleCache::View rules = rule_cache.view();
  const Check* candidate = checks_ + innermost_;
  // The innermost frame, and one that an unusual rule has reached, have a slot only for the sake of order.
  ReturnOffset return_offset;
  bool has_failed = false;
  for (Step* step = steps_;; ++step) {
    const uintptr_t slot = at.sp + return_offset;
    step->slot = slot;
    step->return_offset = return_offset;
    step->ip = at.ip;
    step->bp = at.bp;
    while (candidate->slot < slot) --candidate;
    if (candidate->value == at.ip && candidate->slot == slot) {
      const auto index = static_cast<uint32_t>(candidate - checks_);
      const Change change = {frames_[index].depth, static_cast<uint32_t>(step - steps_), index};
      if (change.kept != 0 && change.kept + change.added < kMaxDepth && frames_[index].return_offset == return_offset &&
          (!frames_[index].needs_bp || bps_[index] == at.bp)) [[likely]] {
        candidate = first_failing(candidate);  // no frame inside that can match
        if (candidate == checks_) [[likely]]
          return change;
        if (std::exchange(has_failed, true)) candidate = last_failing_in_page(candidate);
      }
    }
    Rule rule = rules.find(at.ip);
    if (rule.kind() == RuleKind::kMissing) [[unlikely]] {
      rule = at.ip != 0 ? modules.rule_for(at.ip, ring) : Rule{};
      if (at.ip == 0) return {0, static_cast<uint32_t>(step - steps_), 0};  // how coroutines end their stacks
    }
    step->rule = rule;
    if (step == steps_ + kMaxDepth - 2) [[unlikely]]
      return end_walk(step, ring);
    if (rule.kind() <= RuleKind::kFromBp) [[likely]] {
      if (!follow_usual(rule, at)) [[unlikely]]
        return end_walk(step, ring);
      return_offset = rule.return_offset();
    } else {
      Caller next = at;
      if (!follow_unusual(*step, next, ring)) return end_walk(step, ring);
      at = next;
      return_offset = {};
    }
  }
}

[[gnu::always_inline]] inline void StackWalker::remember(Change change, protocol::Word* out) {
  size_t index = change.last_kept_check;
  uint16_t depth = change.kept;
  bool needs_bp = frames_[index].needs_bp;
  const uint32_t stamp = ++stamp_;
  const auto add = [&](Check check, uint16_t frame_depth = 0, ReturnOffset return_offset = {}) {
    checks_[++index] = check;
    frames_[index] = {stamp, frame_depth, needs_bp, return_offset};
  };
  const Step* step = steps_ + change.added;
  if (index == 0 && step->ip == 0) [[unlikely]]
    add({step->slot, 0});
  while (step-- != steps_) {
    const Rule rule = step->rule;
    *out++ = modules.frame_of(step->ip, rule);
    ++depth;
    if (needs_bp || rule.kind() != RuleKind::kFromSp) {
      if (rule.kind() == RuleKind::kFromSp || rule.kind() == RuleKind::kFromBp) [[likely]] {
        if (needs_bp && rule.bp_offset() != 0) {
          add({step[1].sp() + rule.bp_offset(), step[1].bp});
          needs_bp = false;
        }
        needs_bp |= rule.kind() == RuleKind::kFromBp;
      } else if (rule.kind() == RuleKind::kMissing) {
        continue;  // the mark of a cut stack
      } else if (rule.kind() == RuleKind::kUnusual) {
        add({step->slot, ~step->ip});  // fails whenever it is reached
      } else if (rule.kind() <= RuleKind::kAsyncCaller) {
        add({step->bp - 8, step[1].slot - 8});
        needs_bp = rule.kind() == RuleKind::kAsyncFunction;
        if (!needs_bp) {
          add({step->slot, step->ip - 1});
          continue;
        }
      }
      bps_[index + 1] = step->bp;
    }
    add({step->slot, step->ip}, depth, step->return_offset);
  }
  innermost_ = index;
}

}  // namespace heapscope::preload
