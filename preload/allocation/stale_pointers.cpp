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

// A buffer of moderate size tends to come back again and again. Reading it takes faults only the first time, where
// testing and discarding would take one each time.
bool is_recurring_buffer(uintptr_t address, size_t size) {
  constexpr size_t kLargest = 128 << 10;
  static std::atomic<uintptr_t> recent_pages[251];
  const uintptr_t page = address / page_size();
  return size <= kLargest &&
         recent_pages[page % std::size(recent_pages)].exchange(page, std::memory_order_relaxed) == page;
}

}  // namespace

// After an untouched page, the rest of a block is nearly always untouched too, and the kernel clears it at next to no
// cost. Pages that are in use and hold zeros must not be given back, so a run of them is tested ever more seldom.
void clear_large(char* begin, size_t size) {
  if (size <= kAlwaysCleared) {
    std::memset(begin, 0, size);
    return;
  }
  auto address = reinterpret_cast<uintptr_t>(begin);
  const uintptr_t end = address + size, last_page = page_start(end);
  const bool may_discard = size >= kPagesWorthDiscarding * page_size() && !is_recurring_buffer(address, size);
  for (size_t clean_pages = 0; address < end; address = page_start(address) + page_size()) {
    const bool is_test_due =
        clean_pages == 1 || (clean_pages >= kPagesWorthDiscarding && std::has_single_bit(clean_pages));
    if (may_discard && is_test_due && last_page - address >= kPagesWorthDiscarding * page_size() &&
        is_untouched(address) && system_call(SYS_madvise, address, last_page - address, MADV_DONTNEED) == 0) {
      address = last_page;
    }
    clean_pages = clear_if_dirty(address, std::min(page_start(address) + page_size(), end)) ? clean_pages + 1 : 0;
  }
}

}  // namespace heapscope::preload
