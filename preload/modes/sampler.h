#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "modes/mode.h"
#include "system/kernel.h"

namespace heapscope::preload {

// The distance to this thread's next sample; 0 before its first allocation.
extern HEAPSCOPE_THREAD_LOCAL uint64_t bytes_until_sample;

// Chooses blocks by a Poisson process over the allocated bytes, and remembers the live ones that it chose, so that
// freeing any other block costs one load. It takes a lock only to grow. A block is known by its address.
class Sampler {
 public:
  // The fast path of `chooses`. If it returns true, the block is not sampled, and nothing else has to be done.
  [[gnu::always_inline]] static bool passes_over(size_t size) {
    const uint64_t weight = size + (size == 0);
    if (weight >= bytes_until_sample) [[unlikely]]
      return false;
    bytes_until_sample -= weight;
    return true;
  }
  // True with the probability 1 - exp(-size / Options::sample_bytes).
  static bool chooses(size_t size);

  void add(uintptr_t block);
  [[gnu::always_inline]] bool remove(uintptr_t block) { return may_hold(block) && remove_held(block); }

  // Whether the recorder knows nothing of this block, so that no event about it is wanted.
  [[gnu::always_inline]] bool omits(uintptr_t block) const {
    return mode == Mode::kSampled && (!may_hold(block) || find(block, block) == nullptr);
  }

  void clear(const TracerLock& lock);

 private:
  using Slot = std::atomic<uintptr_t>;
  static constexpr size_t kCounters = 1 << 14, kSlotsInBucket = 8, kLevels = 9;

  // Neighbouring blocks have neighbouring counters, which keeps the counters that are in use in the cache.
  static size_t counter_of(uintptr_t block) { return (block >> 4 ^ block >> 18) % kCounters; }
  static size_t bytes_of_level(size_t level) { return size_t{64 << 10} << 2 * level; }
  bool may_hold(uintptr_t block) const { return counters_[counter_of(block)].load(std::memory_order_relaxed) != 0; }
  Slot* find(uintptr_t block, uintptr_t content) const;
  bool remove_held(uintptr_t block);
  bool grow(size_t known_levels);

  std::atomic<uint16_t> counters_[kCounters] = {};  // how many chosen blocks there are for each
  // A block lies in its bucket of the first level that had room. Nothing ever moves, so no search needs a lock.
  Slot* levels_[kLevels] = {};
  std::atomic<size_t> level_count_ = 0;  // released after the level
};

extern Sampler sampler;

}  // namespace heapscope::preload
