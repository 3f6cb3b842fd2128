#pragma once

#include <algorithm>
#include <bit>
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

// A cache of stacks. An entry keeps the innermost checks of a stack in two cache lines. If they hold, no walk is
// needed, and the event names the stack by the entry's index. All zeros is the initial state.
//
// The call site and the stack pointer choose the first entry to try. Many stacks share both, so the word that fails an
// entry's check chooses the next one: it is the very word in which they differ.
class RecentStacks {
 public:
  static constexpr uint32_t kChecks = 13;

  // What all the stacks of a search have in common. `epoch` changes when rules are forgotten, which invalidates all
  // entries. `context` is a hash of the frames that an interpreter adds.
  static uint64_t key_of(const Caller& at, uint32_t epoch, uint64_t context) {
    return at.sp + (uint64_t{epoch} << protocol::kAddressBits) + context;
  }

  class alignas(64) Entry {
   public:
    bool is_empty() const { return key_ == 0; }

    // The loads go from the inside out, as a walk's would. If one of them fails, `difference` gets the word.
    [[gnu::always_inline]] bool holds(const Caller& at, uint64_t key, uintptr_t& difference) const {
      if (key_ != key || at.ip != checks_[0] >> 16 || (bp_ != 0 && bp_ != at.bp)) [[unlikely]]
        return false;  // ip need not be on the stack
      const auto* words = reinterpret_cast<const uintptr_t*>(at.sp) - 1;
#pragma GCC unroll 16
      for (const uint64_t check : std::span(checks_).subspan<1>()) {
        difference = without_signature(words[static_cast<uint16_t>(check)]);
        if (difference != check >> 16) return false;
      }
      return true;
    }

    // A deeper stack has more checks than an entry holds. Its outer ones are StackWalker::checks_[1] to [outer_check].
    // They still belong to this stack only if no later walk has replaced them, which `outer_stamp` shows.
    uint32_t outer_check;
    uint32_t outer_stamp;

   private:
    friend RecentStacks;

    uint64_t key_;
    uintptr_t bp_;              // 0 if the stack does not depend on it
    uint64_t checks_[kChecks];  // innermost first: the value, above the slot's distance from sp in words
  };
  static_assert(sizeof(Entry) == 128);

  // A search is a sequence of hashes, each of which names an entry.
  static uint64_t first_hash(const Caller& at, uint64_t key) { return next_hash(key, at.ip << 20); }
  static uint64_t next_hash(uint64_t hash, uintptr_t word) { return (hash + word) * 0x9e3779b97f4a7c15; }
  static uint32_t index_of(uint64_t hash) { return hash >> (64 - std::countr_zero(protocol::kRecentStacks)); }

  Entry& operator[](uint32_t index) { return entries_[index]; }

  // `inner` is outermost first, and not empty. Checks that do not fit leave the entry as one that never holds,
  // and the result is false.
  [[gnu::always_inline]] static bool fill(Entry& entry, const Caller& at, bool needs_bp, uint64_t key,
                                          std::span<const Check> inner) {
    Check padded[kChecks];  // a short stack repeats its outermost
    if (inner.size() < kChecks) {
      for (size_t index = 0; index < kChecks; ++index)
        padded[index] = inner[std::max(index + inner.size(), size_t{kChecks}) - kChecks];
      inner = padded;
    }
    uint64_t distances = 0, values = 0;
#pragma GCC unroll 16
    for (size_t index = 0; index < kChecks; ++index) {
      const Check& check = inner[kChecks - 1 - index];
      const uint64_t distance = distance_of(check, at);
      distances |= distance;
      values |= check.value;
      entry.checks_[index] = check.value << 16 | distance;
    }
    const bool fits = has_room_for(distances, values) && (!needs_bp || at.bp != 0);
    entry.key_ = fits ? key : 0;
    entry.bp_ = needs_bp ? at.bp : 0;
    return fits;
  }

  static bool can_hold(const Check& check, const Caller& at) {
    return has_room_for(distance_of(check, at), check.value);
  }

 private:
  static bool has_room_for(uint64_t distance, uintptr_t value) { return (distance >> 16 | value >> 48) == 0; }
  static uint64_t distance_of(const Check& check, const Caller& at) { return (check.slot - (at.sp - 8)) / 8; }

  Entry entries_[protocol::kRecentStacks];
};

}  // namespace heapscope::preload
