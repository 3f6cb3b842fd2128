#include "allocation/stale_pointers.h"

#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "system/kernel.h"

namespace heapscope::preload {
namespace {

constexpr size_t kAlwaysCleared = 2048;
// Reading an untouched page costs a fault but no memory. From this many pages on, discarding them is cheaper.
constexpr size_t kPagesWorthDiscarding = 8;
// A buffer that is reused takes those faults only once, and so many of its pages are cheaper to read than to discard.
constexpr size_t kPagesWorthRereading = 32;

// Returns whether the bytes were all zeros.
bool clear_if_dirty(uintptr_t begin, uintptr_t end) {
  static const char zeros[HEAPSCOPE_LARGEST_PAGE] = {};
  void* bytes = reinterpret_cast<void*>(begin);
  if (std::memcmp(bytes, zeros, end - begin) == 0) return true;
  std::memset(bytes, 0, end - begin);
  return false;
}

long faults_so_far() {
  rusage usage = {};
  system_call(SYS_getrusage, RUSAGE_THREAD, &usage);
  return usage.ru_minflt;
}

// mincore would tell too, but systemd's usual filter kills a service for it.
bool is_untouched(uintptr_t page) {
  const long faults = faults_so_far();
  static_cast<void>(*reinterpret_cast<const volatile char*>(page));
  return faults_so_far() != faults;
}

// What became of the large blocks that started in one page. A buffer that is allocated again and again is often used
// only at its start. The page tables can vouch for the rest, where reading it each time would cost more than all else.
// Discarding is always right, so this only decides what is cheaper, and threads may race on it.
class ReuseHistory {
 public:
  explicit ReuseHistory(uintptr_t address)
      : slot_(slots_[address / page_size() % std::size(slots_)]),
        state_(std::bit_cast<State>(slot_.load(std::memory_order_relaxed))),
        is_reused_(state_.page == static_cast<uint32_t>(address / page_size())) {
    if (!is_reused_) state_ = {.page = static_cast<uint32_t>(address / page_size())};
  }
  ReuseHistory(const ReuseHistory&) = delete;
  ~ReuseHistory() { slot_.store(std::bit_cast<uint64_t>(state_), std::memory_order_relaxed); }

  bool is_reused() const { return is_reused_; }

  // Testing one page is costly, so the result is reused for the next few blocks.
  bool seems_untouched(uintptr_t page, size_t pages_left) {
    constexpr uint16_t kTrustedBlocks = 15;
    if (pages_left < kPagesWorthDiscarding) return false;
    if (state_.trusted_blocks > 0) {
      --state_.trusted_blocks;
      return true;
    }
    if (!is_untouched(page)) return false;
    state_.trusted_blocks = is_reused_ ? kTrustedBlocks : 0;
    return true;
  }

  void note_heavy_use() { state_.trusted_blocks = 0; }

  // For a block that has many resident pages of zeros. They are given back once reading them has cost more than
  // faulting them in again would. If the program does fault them in, that happens ever more seldom.
  bool has_read_zeros_too_often() {
    constexpr uint16_t kReadsPerFault = 32;
    return ++state_.futile_reads >= kReadsPerFault && std::has_single_bit(state_.futile_reads);
  }

 private:
  struct State {
    uint32_t page;
    uint16_t trusted_blocks;
    uint16_t futile_reads;
  };
  static inline std::atomic<uint64_t> slots_[251];

  std::atomic<uint64_t>& slot_;
  State state_;
  const bool is_reused_;
};

bool discard(uintptr_t begin, uintptr_t end) {
  return system_call(SYS_madvise, begin, end - begin, MADV_DONTNEED) == 0;
}

uintptr_t end_of_page_within(uintptr_t address, uintptr_t end) {
  return std::min(page_start(address) + page_size(), end);
}

// After an untouched page, the rest of a block is nearly always untouched too, and the kernel clears it at next to no
// cost. Pages that are in use and hold zeros must not be given back lightly, so they are tested ever more seldom.
[[gnu::noinline]] void clear_or_discard(uintptr_t address, uintptr_t end) {
  ReuseHistory history(address);
  const uintptr_t last_page = page_start(end);
  clear_if_dirty(last_page, end);
  size_t clean_pages = 0, dirty_pages = 0, next_test = history.is_reused() ? kPagesWorthRereading : 1;
  uintptr_t first_tested = last_page;
  while (address < last_page) {
    const uintptr_t page = std::exchange(address, end_of_page_within(address, end));
    ++(clear_if_dirty(page, address) ? clean_pages : dirty_pages);
    if (clean_pages < next_test) continue;
    if (history.seems_untouched(address, (last_page - address) / page_size()) && discard(address, last_page)) return;
    first_tested = std::min(first_tested, address);
    next_test = std::max(2 * next_test, kPagesWorthDiscarding);
  }
  if (dirty_pages >= kPagesWorthRereading) {
    history.note_heavy_use();
  } else if (clean_pages >= 2 * kPagesWorthRereading && history.has_read_zeros_too_often()) {
    discard(first_tested, last_page);
  }
}

}  // namespace

void clear_large(char* begin, size_t size) {
  auto address = reinterpret_cast<uintptr_t>(begin);
  const uintptr_t end = address + size;
  if (size <= kAlwaysCleared) {
    std::memset(begin, 0, size);
  } else if (size >= kPagesWorthDiscarding * page_size()) {
    clear_or_discard(address, end);
  } else {
    for (; address < end; address = end_of_page_within(address, end))
      clear_if_dirty(address, end_of_page_within(address, end));
  }
}

}  // namespace heapscope::preload
