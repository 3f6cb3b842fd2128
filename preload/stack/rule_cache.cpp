#include "stack/rule_cache.h"

#include <sys/mman.h>

#include "stack/rule_hints.h"
#include "system/own_memory.h"

namespace heapscope::preload {

RuleCache::Entry RuleCache::first_entries_[kFirstSize];
constinit RuleCache rule_cache;

// Returns whether it took an entry that was never used.
bool RuleCache::insert(Entry* entries, size_t mask, uintptr_t key, uint64_t rule) {
  for (size_t index = key / kInstructionAlignment;; ++index) {
    Entry& entry = entries[index & mask];
    const uintptr_t previous = entry.key.load(std::memory_order_relaxed);
    if (previous != kEmpty && previous != kForgotten) continue;
    entry.rule.store(rule, std::memory_order_relaxed);
    entry.key.store(key, std::memory_order_release);
    return previous == kEmpty;
  }
}

bool RuleCache::grow(const TracerLock& lock) {
  const size_t old_size = mask_ + 1, size = 2 * old_size;
  Entry* old_entries = entries_;
  auto* entries = static_cast<Entry*>(map_own(size * sizeof(Entry), lock));
  if (entries == nullptr) return false;
  used_ = 0;
  for (const Entry* entry = old_entries; entry != old_entries + old_size; ++entry) {
    if (entry->key != kEmpty && entry->key != kForgotten) used_ += insert(entries, size - 1, entry->key, entry->rule);
  }
  entries_ = entries;
  mask_ = size - 1;
  // Readers may still be in the old table, so it stays mapped. Its zeros read as missing rules.
  if (old_entries != first_entries_) system_call(SYS_madvise, old_entries, old_size * sizeof(Entry), MADV_DONTNEED);
  return true;
}

void RuleCache::add(uintptr_t return_address, Rule rule, const TracerLock& lock) {
  give_rule_hint(return_address);
  // Without memory for a larger table, further rules are learned anew each time.
  if (used_ >= mask_ / 4 && !grow(lock) && used_ >= mask_ - mask_ / 8) return;
  used_ += insert(entries_, mask_, return_address, std::bit_cast<uint64_t>(rule));
}

void RuleCache::forget_module(uint16_t module_index, const TracerLock& /*lock*/) {
  for (Entry *entry = entries_, *end = entry + mask_ + 1; entry != end; ++entry) {
    if (entry->key != kEmpty && std::bit_cast<Rule>(entry->rule.load()).module_index() == module_index) {
      entry->key = kForgotten;
    }
  }
  ++generation_;
}

}  // namespace heapscope::preload
