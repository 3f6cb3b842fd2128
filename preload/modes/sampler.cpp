#include "modes/sampler.h"

#include <bit>

#include "system/own_memory.h"
#include "transport/recorder_link.h"

namespace heapscope::preload {
namespace {

constexpr uint64_t kSpread = 0x9e3779b97f4a7c15;

HEAPSCOPE_THREAD_LOCAL uint64_t random_state;

uint64_t next_random() {  // SplitMix64
  uint64_t bits = random_state += kSpread;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

// An exponentially distributed distance, rounded up. It is computed with integers, which need no libm and leave the
// program's floating-point flags alone: each squaring of the mantissa gives one more bit of its logarithm.
uint64_t draw_distance(uint64_t mean) {
  constexpr int kFractionBits = 28;
  constexpr uint64_t kLn2 = 2977044472;  // times 2^32
  const uint64_t uniform = next_random() | 1;
  const int zeros = std::countl_zero(uniform);
  uint64_t mantissa = uniform << zeros >> 32, logarithm = 0;
  for (int bit = 0; bit < kFractionBits; ++bit) {
    mantissa = mantissa * mantissa >> 31;
    logarithm = logarithm << 1 | mantissa >> 32;
    mantissa >>= mantissa >> 32;
  }
  const __uint128_t minus_log2 = ((uint64_t{1} + zeros) << kFractionBits) - logarithm;
  return static_cast<uint64_t>(minus_log2 * kLn2 * mean >> (kFractionBits + 32)) + 1;
}

}  // namespace

HEAPSCOPE_THREAD_LOCAL uint64_t bytes_until_sample;
constinit Sampler sampler;

bool Sampler::chooses(size_t size) {
  const uint64_t mean = recorder_link.options().sample_bytes;
  if (bytes_until_sample == 0) {
    random_state = thread_pointer() ^ system_call(SYS_gettid) * 0x2545f4914f6cdd1d;
    bytes_until_sample = draw_distance(mean);
  }
  if (passes_over(size)) return false;
  bytes_until_sample = draw_distance(mean);
  return true;
}

// The first slot with this content among those where the block can lie.
Sampler::Slot* Sampler::find(uintptr_t block, uintptr_t content) const {
  const size_t count = level_count_.load(std::memory_order_acquire);
  for (size_t level = 0; level < count; ++level) {
    const size_t buckets = bytes_of_level(level) / sizeof(Slot) / kSlotsInBucket;
    Slot* const bucket = levels_[level] + (block * kSpread >> (64 - std::countr_zero(buckets))) * kSlotsInBucket;
    for (Slot* slot = bucket; slot != bucket + kSlotsInBucket; ++slot) {
      if (slot->load(std::memory_order_relaxed) == content) return slot;
    }
  }
  return nullptr;
}

bool Sampler::grow(size_t known_levels) {
  const TracerLock lock;
  if (level_count_ != known_levels) return true;
  void* slots = known_levels < kLevels ? map_own(bytes_of_level(known_levels), lock) : nullptr;
  if (slots == nullptr) return false;
  levels_[known_levels] = static_cast<Slot*>(slots);
  ++level_count_;
  return true;
}

void Sampler::add(uintptr_t block) {
  if (!omits(block)) return;  // its last free was not seen
  for (;;) {
    const size_t known_levels = level_count_;
    uintptr_t empty = 0;
    Slot* const slot = find(block, empty);
    if (slot != nullptr && slot->compare_exchange_strong(empty, block)) break;
    if (slot == nullptr && !grow(known_levels)) return recorder_link.give_up(protocol::Fault::kNoMemory);
  }
  ++counters_[counter_of(block)];
}

[[gnu::noinline]] bool Sampler::remove_held(uintptr_t block) {
  Slot* const slot = find(block, block);
  if (slot == nullptr) return false;
  *slot = 0;
  --counters_[counter_of(block)];
  return true;
}

void Sampler::clear(const TracerLock& lock) {
  while (level_count_ != 0) unmap_own(levels_[--level_count_], lock);
  for (auto& counter : counters_) counter.store(0, std::memory_order_relaxed);
}

}  // namespace heapscope::preload
