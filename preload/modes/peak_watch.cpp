#include "modes/peak_watch.h"

#include <algorithm>
#include <atomic>

#include "modes/mode.h"
#include "session/snapshot.h"

namespace heapscope::preload {
namespace {

// Threads race for these, which can only make a snapshot come a little early or late.
std::atomic<int64_t> live_bytes, highest_bytes, saved_bytes;
std::atomic<bool> was_saved_while_rising;  // then the last snapshot is of no peak, and any rise replaces it

[[gnu::noinline]] void request_peak_snapshot() {
  request_snapshot("peak", protocol::SnapshotCause::kPeak, reinterpret_cast<uintptr_t>(__builtin_frame_address(0)));
}

[[gnu::noinline]] void take_peak_snapshot(const void* block) {
  __builtin_unwind_init();  // saves the program's registers in this frame, where the snapshot finds them
  const void* volatile kept = block;
  request_peak_snapshot();
  static_cast<void>(kept);
}

}  // namespace

void count_live_bytes(int64_t change) {
  const int64_t live = live_bytes.fetch_add(change, std::memory_order_relaxed) + change;
  if (live > highest_bytes.load(std::memory_order_relaxed)) highest_bytes.store(live, std::memory_order_relaxed);
}

// Each snapshot is larger than the last by a factor, so together they cost a bounded multiple of the largest.
void watch_for_peak(const void* block, int64_t released) {
  constexpr int64_t kSmallestRise = 32 << 10, kSmallestUnbrokenRise = 4 << 20;
  const int64_t highest = highest_bytes.load(std::memory_order_relaxed);
  int64_t saved = saved_bytes.load(std::memory_order_relaxed);
  if (highest - saved < std::max(was_saved_while_rising ? 0 : saved / 10, kSmallestRise)) return;
  const bool falls = live_bytes.load(std::memory_order_relaxed) - released < highest - highest / 50;
  // A process that grows until it is killed never falls.
  const bool has_risen_far = highest - saved > std::max(saved / 2, kSmallestUnbrokenRise);
  if (!(falls || has_risen_far) || !saved_bytes.compare_exchange_strong(saved, highest)) return;
  was_saved_while_rising = !falls;
  take_peak_snapshot(block);
}

void watch_for_peak_at_exit() {
  if (mode == Mode::kWatchingPeak) watch_for_peak(nullptr, live_bytes);
}

void forget_peak() { live_bytes = highest_bytes = saved_bytes = 0; }

}  // namespace heapscope::preload
