#pragma once

#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "platform/native/rule.h"
#include "system/tracer_lock.h"

namespace heapscope::preload {

// Rules by return address. Any thread may read it without a lock while the holder of the TracerLock changes it: a
// reader finds a right rule or a missing one.
class RuleCache {
  struct Entry {
    std::atomic<uintptr_t> key;
    std::atomic<uint64_t> rule;
  };

 public:
  // The table as it is now. Rules that are added later may be missing from it.
  struct View {
    size_t mask;
    const Entry* entries;

    // Return addresses are spread evenly enough, and any hashing would lengthen each step of a walk.
    [[gnu::always_inline]] Rule find(uintptr_t return_address) const {
      const size_t first = return_address / kInstructionAlignment;
      const Entry* entry = &entries[first & mask];
      for (size_t tries = 1;; entry = &entries[(first + tries++) & mask]) {
        const uintptr_t key = entry->key.load(std::memory_order_acquire);
        if (key == return_address) [[likely]]
          return std::bit_cast<Rule>(entry->rule.load(std::memory_order_relaxed));
        if (key == kEmpty || tries > mask) return {};
      }
    }
  };

  // The size is acquired before the entries, and released after them, so an index never passes its table's end.
  View view() const { return {mask_.load(std::memory_order_acquire), entries_.load(std::memory_order_acquire)}; }

  void add(uintptr_t return_address, Rule rule, const TracerLock& lock);
  void forget_module(uint16_t module_index, const TracerLock& lock);

  // Changes when rules are forgotten, after which no remembered stack is valid.
  uint32_t generation() const { return generation_.load(std::memory_order_relaxed); }

 private:
  static constexpr uintptr_t kEmpty = 0, kForgotten = UINTPTR_MAX;
  static constexpr size_t kFirstSize = 1024;

  static bool insert(Entry* entries, size_t mask, uintptr_t key, uint64_t rule);
  bool grow(const TracerLock& lock);

  static Entry first_entries_[kFirstSize];
  std::atomic<Entry*> entries_ = first_entries_;
  std::atomic<size_t> mask_ = kFirstSize - 1;
  std::atomic<uint32_t> generation_ = 0;
  size_t used_ = 0;
};

extern RuleCache rule_cache;

}  // namespace heapscope::preload
