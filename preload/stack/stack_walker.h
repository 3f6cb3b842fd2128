#pragma once

#include <cstdint>
#include <cstring>

#include "protocol/events.h"
#include "stack/learner.h"
#include "stack/modules.h"
#include "stack/rule_cache.h"
#include "system/processor.h"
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
    static_assert(Event::kKind >= protocol::Kind::kFirstWithStack);
    const Change change = walk(caller, ring);
    const uint32_t words = 1 + protocol::kWordsOf<Event> + change.added;
    protocol::Word* out = ring.reserve(words) + 1;
    std::memcpy(out, &event, sizeof event);
    remember(change, out + protocol::kWordsOf<Event>);
    ring.commit(Event::kKind, words, change.kept);
  }

  // For an event whose stack is not wanted.
  template <typename Event>
  void write_without_stack(RingWriter& ring, const Event& event) {
    std::memcpy(ring.reserve(1 + protocol::kWordsOf<Event>) + 1, &event, sizeof event);
    ring.commit(Event::kKind, 1 + protocol::kWordsOf<Event>, 0);
    forget();
  }

  void forget() { depth_ = 0; }

  // The caller of a frame, or all zeros.
  Caller step_out(Caller frame, RingWriter& ring);

 private:
  static constexpr uint32_t kMaxDepth = protocol::kMaxStackDepth;

  struct Change {
    uint32_t kept, added;
  };

  // A word that had this value when the stack was walked.
  struct Check {
    const uintptr_t* slot;
    uintptr_t value;
  };

  struct Frame {
    uintptr_t sp, ip, bp;
    uint32_t check_count;  // checks_[0, check_count) confirm every frame outside this one
    bool needs_bp;         // whether the frames outside depend on this one's bp
  };

  enum class Link : uint8_t {
    kFromSp,
    kFromBp,
    kFinal,     // the stack always ends here
    kUnstable,  // no check can confirm what lies outside
  };

  // A frame of the walk in progress, and how it leads to the next.
  struct Step {
    Caller at;
    protocol::Word frame;
    int16_t bp_offset;
    Link link;
  };

  Change walk(Caller at, RingWriter& ring);
  void remember(Change change, protocol::Word* out);
  uint32_t confirm(uint32_t check_count) const;
  bool follow_usual(Rule rule, Caller& at);
  bool follow_recipe(const Recipe& recipe, Caller& at);
  Change end_walk(Step* last, Rule rule);
  bool can_read(uintptr_t address) { return address - readable_begin_ < readable_size_ || probe(address); }
  bool probe(uintptr_t address);

  uint32_t depth_;
  uint32_t generation_;
  // Wrong unwind information must not make a walk fault, so it stays within pages that were found readable.
  uintptr_t readable_begin_, readable_size_;
  Frame frames_[1 + kMaxDepth];  // outermost first, after one that no frame lies beyond
  Check checks_[2 * kMaxDepth];
  Step steps_[1 + kMaxDepth];  // innermost first, and then where the last one led
};

// Returns 0 if all hold, else one more than the index of the innermost that fails.
[[gnu::always_inline]] inline uint32_t StackWalker::confirm(uint32_t check_count) const {
  const Check* check = checks_ + check_count;
  for (; check - checks_ >= 4; check -= 4) {
    if (*check[-1].slot != check[-1].value) return check - checks_;
    if (*check[-2].slot != check[-2].value) return check - checks_ - 1;
    if (*check[-3].slot != check[-3].value) return check - checks_ - 2;
    if (*check[-4].slot != check[-4].value) return check - checks_ - 3;
  }
  while (check != checks_ && *check[-1].slot == check[-1].value) --check;
  return check - checks_;
}

[[gnu::always_inline]] inline bool StackWalker::follow_usual(Rule rule, Caller& at) {
  const uintptr_t sp = (rule.kind == RuleKind::kFromSp ? at.sp : at.bp) + rule.frame_size;
  if (sp <= at.sp || !can_read(sp - 8)) [[unlikely]]
    return false;
  const uintptr_t bp_slot = sp + rule.bp_offset;
  if (rule.bp_offset != 0) {
    if (!can_read(bp_slot)) [[unlikely]]
      return false;
    at.bp = *reinterpret_cast<const uintptr_t*>(bp_slot);
  }
  at.ip = *reinterpret_cast<const uintptr_t*>(sp - 8);
  at.sp = sp;
  return true;
}

[[gnu::always_inline]] inline StackWalker::Change StackWalker::walk(Caller at, RingWriter& ring) {
  if (generation_ != rule_cache.generation() || depth_ == 0) [[unlikely]] {
    generation_ = rule_cache.generation();
    depth_ = 0;
    frames_[0].sp = UINTPTR_MAX;
  }
  const Frame* candidate = frames_ + depth_;
  uint32_t first_failed_check = UINT32_MAX;
  for (Step* step = steps_;; ++step) {
    step->at = at;
    while (candidate->sp < at.sp) --candidate;
    if (candidate->sp == at.sp && candidate->ip == at.ip && (!candidate->needs_bp || candidate->bp == at.bp) &&
        candidate->check_count < first_failed_check) {
      const Change change = {static_cast<uint32_t>(candidate - frames_), static_cast<uint32_t>(step - steps_)};
      if (change.kept + change.added < kMaxDepth) [[likely]] {
        first_failed_check = confirm(candidate->check_count);
        if (first_failed_check == 0) return change;
      }
    }
    Rule rule = rule_cache.find(at.ip);
    if (rule.kind == RuleKind::kMissing || at.ip == 0) [[unlikely]] {
      if (at.ip == 0) return {0, static_cast<uint32_t>(step - steps_)};  // how coroutines end their stacks
      rule = modules.rule_for(at.ip, ring);
    }
    step->frame = modules.frame_of(at.ip, rule);
    step->bp_offset = rule.bp_offset;
    step->link = rule.kind == RuleKind::kFromSp ? Link::kFromSp : Link::kFromBp;
    if (step == steps_ + kMaxDepth - 2) [[unlikely]]
      return end_walk(step, rule);
    if (rule.kind <= RuleKind::kFromBp) [[likely]] {
      if (!follow_usual(rule, at)) [[unlikely]]
        return end_walk(step, rule);
    } else {
      Caller next = at;
      if (rule.kind != RuleKind::kUnusual || !follow_recipe(recipe_of(rule), next)) return end_walk(step, rule);
      step->link = Link::kUnstable;
      at = next;
    }
  }
}

[[gnu::always_inline]] inline void StackWalker::remember(Change change, protocol::Word* out) {
  static constexpr uintptr_t kNeverOne = 0;
  Frame* frame = frames_ + change.kept;
  uint32_t check_count = frame->check_count;
  bool needs_bp = frame->needs_bp;
  for (const Step* step = steps_ + change.added; step-- != steps_;) {
    const Caller& outer = step[1].at;
    if (step->link <= Link::kFromBp) [[likely]] {
      if (needs_bp && step->bp_offset != 0) {
        checks_[check_count++] = {reinterpret_cast<const uintptr_t*>(outer.sp + step->bp_offset), outer.bp};
        needs_bp = false;
      }
      checks_[check_count++] = {reinterpret_cast<const uintptr_t*>(outer.sp - 8), outer.ip};
      needs_bp |= step->link == Link::kFromBp;
    } else if (step->link == Link::kUnstable) {
      checks_[check_count++] = {&kNeverOne, 1};
    }
    *++frame = {step->at.sp, step->at.ip, step->at.bp, check_count, needs_bp};
    *out++ = step->frame;
  }
  depth_ = change.kept + change.added;
}

}  // namespace heapscope::preload
