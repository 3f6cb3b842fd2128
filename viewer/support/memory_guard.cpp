#include "support/memory_guard.h"

#include <algorithm>
#include <chrono>
#include <mutex>
#include <utility>

namespace heapscope {
namespace {

thread_local MemoryGuard::Measure guarding_measure = nullptr;

// A measurement reads several files, so all threads share the last one for as long as it can hardly have gone wrong.
class MeasuredRoom {
 public:
  // Returns the room that there was before these bytes.
  uint64_t take(MemoryGuard::Measure measure, uint64_t bytes) {
    const std::lock_guard lock(mutex_);
    const auto now = std::chrono::steady_clock::now();
    if (now >= good_until_ || taken_ + bytes > room_ / 4) {
      const MemoryGuard unguarded(nullptr);  // measuring allocates too
      room_ = std::max(measure(), MemoryGuard::kReserve) - MemoryGuard::kReserve;
      taken_ = 0;
      constexpr uint64_t kMostBytesPerMicrosecond = 8000, kShortest = 500, kLongest = 1'000'000;
      good_until_ = now + std::chrono::microseconds(std::clamp(room_ / kMostBytesPerMicrosecond, kShortest, kLongest));
    }
    return room_ - std::exchange(taken_, std::min(taken_ + bytes, room_));
  }

 private:
  std::mutex mutex_;
  uint64_t room_ = 0, taken_ = 0;
  std::chrono::steady_clock::time_point good_until_;
};
MeasuredRoom measured_room;

}  // namespace

MemoryGuard::MemoryGuard(Measure measure) : outer_(std::exchange(guarding_measure, measure)) {}
MemoryGuard::~MemoryGuard() { guarding_measure = outer_; }

MemoryGuard::Measure MemoryGuard::current() { return guarding_measure; }

uint64_t MemoryGuard::room() { return guarding_measure ? measured_room.take(guarding_measure, 0) : UINT64_MAX; }

void MemoryGuard::require(size_t bytes) {
  if (guarding_measure && measured_room.take(guarding_measure, bytes) <= bytes) throw Refusal();
}

}  // namespace heapscope
