#pragma once

#include <cstdint>
#include <span>

#include "platform/native/processor.h"
#include "protocol/events.h"

namespace heapscope::preload {

// A word of the stack that had this value when the stack was walked: a frame's return address, or a saved bp that the
// frames outside it depend on. For an async caller, both lie in its callee's context.
struct Check {
  uintptr_t slot, value;
  bool holds() const { return without_signature(*reinterpret_cast<const uintptr_t*>(slot)) == value; }
};

// A predictor of stacks. Programs repeat themselves, so the call site and the previous stack mostly determine the next
// stack. An entry keeps the innermost checks of the predicted stack in two cache lines. If they hold, no walk is
// needed, and the event names the stack by the entry's index. All zeros is the initial state. docs/architecture.md has
// a drawing.
class RecentStacks {
 public:
  static constexpr uint32_t kChecks = 13;

  class alignas(64) Entry {
   public:
    // `epoch` changes when rules are forgotten, which invalidates all entries. The loads go from the inside out, as a
    // walk's would.
    [[gnu::always_inline]] bool holds(const Caller& at, uint32_t epoch) const {
      if (key_ != key_of(at, epoch) || (bp_ != 0 && bp_ != at.bp)) return false;
      const auto* words = reinterpret_cast<const uintptr_t*>(at.sp) - 1;
      if (at.ip != checks_[0] >> 16) return false;  // which need not be on the stack
#pragma GCC unroll 16
      for (const uint64_t check : std::span(checks_).subspan<1>()) {
        if (without_signature(words[static_cast<uint16_t>(check)]) != check >> 16) return false;
      }
      return true;
    }

    // A deeper stack has more checks than an entry holds. Its outer ones are StackWalker::checks_[1] to [outer_check].
    // They still belong to this stack only if no later walk has replaced them, which `outer_stamp` shows.
    uint16_t outer_check;
    uint16_t signature;
    uint32_t outer_stamp;

   private:
    friend RecentStacks;
    static uint64_t key_of(const Caller& at, uint32_t epoch) {
      return at.sp + (uint64_t{epoch} << protocol::kAddressBits);
    }

    uint64_t key_;
    uintptr_t bp_;              // 0 if the stack does not depend on it
    uint64_t checks_[kChecks];  // innermost first: the value, above the slot's distance from sp in words
  };
  static_assert(sizeof(Entry) == 128);

  uint32_t guess(const Caller& at) const {
    return (at.sp + (at.ip << 20) + (uint64_t{previous_} << 44)) * 0x9e3779b97f4a7c15 >> 32 &
           (protocol::kRecentStacks - 1);
  }
  Entry& operator[](uint32_t index) { return entries_[index]; }
  void follow(const Entry& entry) { previous_ = entry.signature; }

  // `inner` is outermost first, and not empty. Checks that do not fit leave the entry as one that never holds,
  // and the result is false.
  [[gnu::always_inline]] bool fill(Entry& entry, const Caller& at, bool needs_bp, uint32_t epoch,
                                   std::span<const Check> inner) {
    const Check* check = &inner.back();
    uint64_t misfits = needs_bp && at.bp == 0, signature = 0;
#pragma GCC unroll 16
    for (uint64_t& packed : entry.checks_) {
      packed = check->value << 16 | distance_of(*check, at);
      misfits |= excess_of(*check, at);
      signature = 2 * signature + check->value;
      check -= check != inner.data();  // a short stack repeats its outermost
    }
    entry.key_ = misfits == 0 ? Entry::key_of(at, epoch) : 0;
    entry.bp_ = needs_bp ? at.bp : 0;
    previous_ = entry.signature = signature;
    return misfits == 0;
  }

  // The bits of a check for which an entry has no room.
  static uint64_t excess_of(const Check& check, const Caller& at) {
    return distance_of(check, at) >> 16 | check.value >> 48;
  }

 private:
  static uint64_t distance_of(const Check& check, const Caller& at) { return (check.slot - (at.sp - 8)) / 8; }

  Entry entries_[protocol::kRecentStacks];
  uint16_t previous_;
};

}  // namespace heapscope::preload
