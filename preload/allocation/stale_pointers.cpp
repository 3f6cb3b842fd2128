#include "allocation/stale_pointers.h"

#include <algorithm>

#include "system/kernel.h"

namespace heapscope::preload {
namespace {

constexpr size_t kAlwaysCleared = 2048;
// Reading a fresh page costs a fault but no memory. From this size on, asking the kernel is cheaper.
constexpr size_t kWorthAsking = 8 * kPageSize;
constexpr size_t kPagesPerQuestion = 256;

void clear_if_dirty(uintptr_t begin, uintptr_t end) {
  static const char zeros[kPageSize] = {};
  void* bytes = reinterpret_cast<void*>(begin);
  if (std::memcmp(bytes, zeros, end - begin) != 0) std::memset(bytes, 0, end - begin);
}

}  // namespace

void clear_large(char* begin, size_t size) {
  if (size <= kAlwaysCleared) {
    std::memset(begin, 0, size);
    return;
  }
  auto address = reinterpret_cast<uintptr_t>(begin);
  const uintptr_t end = address + size;
  while (address < end) {
    unsigned char resident[kPagesPerQuestion];
    const size_t pages = std::min((page_end(end) - page_start(address)) / kPageSize, kPagesPerQuestion);
    const bool asked =
        size >= kWorthAsking && system_call(SYS_mincore, page_start(address), pages * kPageSize, resident) == 0;
    for (size_t page = 0; page < pages; ++page, address = page_start(address) + kPageSize) {
      if (!asked || (resident[page] & 1) != 0) clear_if_dirty(address, std::min(page_start(address) + kPageSize, end));
    }
  }
}

}  // namespace heapscope::preload
