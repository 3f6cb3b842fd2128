#include "allocation/stale_pointers.h"

#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <bit>

#include "system/kernel.h"

namespace heapscope::preload {
namespace {

constexpr size_t kAlwaysCleared = 2048;
// Reading an untouched page costs a fault but no memory. From this many pages on, discarding them is cheaper.
constexpr size_t kPagesWorthDiscarding = 8;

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

  // One test of a page stands for the next few blocks too.
  bool seems_untouched(uintptr_t page, size_t pages_left) {
    constexpr uint16_t kTrustedBlocks = 15;
    if (state_.trusted_blocks > 0) {
      --state_.trusted_blocks;
      return true;
    }
    if (pages_left < kPagesWorthDiscarding || !is_untouched(page)) return false;
    state_.trusted_blocks = is_reused_ ? kTrustedBlocks : 0;
    return true;
  }

  void note_heavy_use() { state_.trusted_blocks = 0; }

  // For a block that ends in many resident pages of zeros. They are given back once reading them has cost more than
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

bool discard(uintptr_t begin, uintptr_t end) { return system_call(SYS_madvise, begin, end - begin, MADV_DONTNEED) == 0; }

uintptr_t clear_to_page_end(uintptr_t address, uintptr_t end, size_t& clean_pages) {
  const uintptr_t next = std::min(page_start(address) + page_size(), end);
  clean_pages = clear_if_dirty(address, next) ? clean_pages + 1 : 0;
  return next;
}

// After an untouched page, the rest of a block is nearly always untouched too, and the kernel clears it at next to no
// cost. Pages that are in use and hold zeros must not be given back, so a run of them is tested ever more seldom.
[[gnu::noinline]] void clear_or_discard(uintptr_t address, uintptr_t end) {
  ReuseHistory history(address);
  const uintptr_t last_page = page_start(end);
  size_t clean_pages = 0, read_pages = 0;
  for (; address < last_page; address = clear_to_page_end(address, end, clean_pages), ++read_pages) {
    // A reused buffer keeps its first pages, since smaller blocks that lie there would fault them in each time.
    const bool is_test_due = clean_pages >= kPagesWorthDiscarding ? std::has_single_bit(clean_pages)
                                                                  : clean_pages == 1 && !history.is_reused();
    if (is_test_due && history.seems_untouched(address, (last_page - address) / page_size()) &&
        discard(address, last_page)) {
      clear_if_dirty(last_page, end);
      return;
    }
  }
  if (read_pages - clean_pages >= 2 * kPagesWorthDiscarding) history.note_heavy_use();
  if (clean_pages >= 2 * kPagesWorthDiscarding && history.has_read_zeros_too_often())
    discard(last_page - (clean_pages - kPagesWorthDiscarding) * page_size(), last_page);
  clear_if_dirty(last_page, end);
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
    for (size_t clean_pages = 0; address < end;) address = clear_to_page_end(address, end, clean_pages);
  }
}

}  // namespace heapscope::preload
