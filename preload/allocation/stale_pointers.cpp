#include "allocation/stale_pointers.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "allocation/reuse_history.h"
#include "system/kernel.h"

namespace heapscope::preload {
namespace {

constexpr size_t kAlwaysCleared = 2048;
// Reading an untouched page costs a fault but no memory. From this many pages on, discarding them is cheaper.
constexpr size_t kPagesWorthDiscarding = 8;
// A buffer that is reused takes those faults only once, and so many of its pages are cheaper to read than to discard.
constexpr size_t kPagesWorthRereading = 32;
// A system call costs as much as reading this many pages that are resident.
constexpr size_t kPagesWorthAsking = 16;

// Returns whether the bytes were all zeros.
bool clear_if_dirty(uintptr_t begin, uintptr_t end) {
  static const char zeros[HEAPSCOPE_LARGEST_PAGE] = {};
  void* bytes = reinterpret_cast<void*>(begin);
  if (std::memcmp(bytes, zeros, end - begin) == 0) return true;
  std::memset(bytes, 0, end - begin);
  return false;
}

bool discard(uintptr_t begin, uintptr_t end) {
  return system_call(SYS_madvise, begin, end - begin, MADV_DONTNEED) == 0;
}

uintptr_t end_of_page_within(uintptr_t address, uintptr_t end) {
  return std::min(page_start(address) + page_size(), end);
}

// The first byte that is not zero. There must be one, followed by at least seven more bytes.
const char* skip_zeros(const char* bytes) {
  for (uint64_t word = 0;; bytes += sizeof word) {
    std::memcpy(&word, bytes, sizeof word);
    if (word != 0) return bytes + std::countr_zero(word) / 8;
  }
}

// Asks the kernel which pages are resident, and reads only those. Each of the others is untouched or was swapped out,
// so they are discarded, unless there has been no time for the second. Returns false if the kernel refuses.
bool clear_by_asking(uintptr_t begin, uintptr_t end, ReuseHistory& history) {
  constexpr size_t kPagesAtOnce = 1024;
  const bool may_be_swapped = !history.was_just_cleared((end - begin) / page_size());
  size_t clean_pages = 0, dirty_pages = 0;
  for (uintptr_t first = begin; first < end; first += kPagesAtOnce * page_size()) {
    const size_t count = std::min(kPagesAtOnce, (end - first) / page_size());
    char is_resident[kPagesAtOnce + sizeof(uint64_t)];
    if (system_call(SYS_mincore, first, count * page_size(), is_resident) != 0) return false;
    std::memset(is_resident + count, 1, sizeof(uint64_t));
    const auto page = [&](size_t index) { return first + index * page_size(); };
    for (size_t index = 0; index < count; ++index) {
      const size_t absent = std::exchange(index, skip_zeros(is_resident + index) - is_resident);
      if (may_be_swapped && absent != index && !discard(page(absent), page(index))) return false;
      if (index != count) ++(clear_if_dirty(page(index), page(index + 1)) ? clean_pages : dirty_pages);
    }
  }
  if (clean_pages >= std::max(kPagesWorthAsking, dirty_pages) && history.has_read_zeros_too_often())
    discard(begin, end);
  return true;
}

// After an untouched page, the rest of a block is nearly always untouched too, and the kernel clears it at next to no
// cost. Pages that are in use and hold zeros must not be given back lightly, so they are tested ever more seldom.
void clear_by_probing(uintptr_t address, uintptr_t end, ReuseHistory& history) {
  size_t clean_pages = 0, dirty_pages = 0, next_test = history.is_reused() ? kPagesWorthRereading : 1;
  uintptr_t first_tested = end;
  while (address < end) {
    const uintptr_t page = std::exchange(address, address + page_size());
    ++(clear_if_dirty(page, address) ? clean_pages : dirty_pages);
    if (clean_pages < next_test) continue;
    if ((end - address) / page_size() >= kPagesWorthDiscarding && history.seems_untouched(address) &&
        discard(address, end))
      return;
    first_tested = std::min(first_tested, address);
    next_test = std::max(2 * next_test, kPagesWorthDiscarding);
  }
  if (dirty_pages >= kPagesWorthRereading) {
    history.note_heavy_use();
  } else if (clean_pages >= 2 * kPagesWorthRereading && history.has_read_zeros_too_often()) {
    discard(first_tested, end);
  }
}

[[gnu::noinline]] void clear_or_discard(uintptr_t address, uintptr_t end) {
  ReuseHistory history(address);
  const uintptr_t first_page = page_end(address), last_page = page_start(end);
  clear_if_dirty(address, first_page);
  clear_if_dirty(last_page, end);
  // systemd's usual filter kills a service for mincore, and such a filter cannot be read.
  const bool asks = !has_seccomp_filters && end - address >= kPagesWorthAsking * page_size();
  if (!asks || !clear_by_asking(first_page, last_page, history)) clear_by_probing(first_page, last_page, history);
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
