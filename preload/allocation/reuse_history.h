#pragma once

#include <sys/resource.h>

#include <atomic>
#include <bit>
#include <cstdint>
#include <ctime>
#include <iterator>

#include "allocation/table.h"
#include "system/kernel.h"

namespace heapscope::preload {

inline long faults_so_far() {
  rusage usage = {};
  system_call(SYS_getrusage, RUSAGE_THREAD, &usage);
  return usage.ru_minflt;
}

inline bool is_untouched(uintptr_t page) {
  const long faults = faults_so_far();
  static_cast<void>(*reinterpret_cast<const volatile char*>(page));
  return faults_so_far() != faults;
}

// What became of the large blocks that started in one page. A buffer that is allocated again and again is often used
// only at its start. The page tables can vouch for the rest, where reading it each time would cost more than all else.
// Reading and discarding are both always right, so this only decides what is cheaper, and threads may race on it.
class ReuseHistory {
 public:
  explicit ReuseHistory(uintptr_t address)
      : slot_(slots_[address / page_size() % std::size(slots_)]),
        state_(std::bit_cast<State>(slot_.state.load(std::memory_order_relaxed))),
        is_reused_(state_.page == static_cast<uint32_t>(address / page_size())) {
    if (is_reused_) return;
    state_ = {.page = static_cast<uint32_t>(address / page_size())};
    slot_.clearing.store(0, std::memory_order_relaxed);
  }
  ReuseHistory(const ReuseHistory&) = delete;
  ~ReuseHistory() { slot_.state.store(std::bit_cast<uint64_t>(state_), std::memory_order_relaxed); }

  bool is_reused() const { return is_reused_; }

  // Testing one page is costly, so the result is reused for the next few blocks.
  bool seems_untouched(uintptr_t page) {
    constexpr uint16_t kTrustedBlocks = 15;
    if (state_.trusted_blocks > 0) {
      --state_.trusted_blocks;
      return true;
    }
    if (!is_untouched(page)) return false;
    state_.trusted_blocks = is_reused_ ? kTrustedBlocks : 0;
    return true;
  }

  // Whether so many pages were cleared within the last few milliseconds. If not, the caller is taken to do so now.
  bool was_just_cleared(size_t pages) {
    timespec now = {};
    next.clock(CLOCK_MONOTONIC_COARSE, &now);
    const auto time = static_cast<uint32_t>(now.tv_sec * 1000 + now.tv_nsec / 1'000'000);
    const auto last = std::bit_cast<Clearing>(slot_.clearing.load(std::memory_order_relaxed));
    if (last.time == time && last.pages >= pages) return true;
    slot_.clearing.store(std::bit_cast<uint64_t>(Clearing{time, static_cast<uint32_t>(pages)}),
                         std::memory_order_relaxed);
    return false;
  }

  void note_heavy_use() { state_.trusted_blocks = 0; }

  // For a block that has many resident pages of zeros. They are given back once reading them has cost more than
  // faulting them in again would. If the program does fault them in, that happens ever more seldom.
  bool has_read_zeros_too_often() {
    constexpr unsigned kReadsPerFault = 32, kBlocksInRow = 8;  // several, since their sizes may differ
    const unsigned reads = ++state_.futile_reads;
    return reads >= kReadsPerFault && reads - std::bit_floor(reads) < kBlocksInRow;
  }

 private:
  struct State {
    uint32_t page;
    uint16_t trusted_blocks;
    uint16_t futile_reads;
  };
  struct Clearing {
    uint32_t time, pages;
  };
  struct Slot {
    std::atomic<uint64_t> state, clearing;
  };
  static inline Slot slots_[251];

  Slot& slot_;
  State state_;
  const bool is_reused_;
};

}  // namespace heapscope::preload
