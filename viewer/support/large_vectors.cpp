#include "support/large_vectors.h"

#include <sys/mman.h>
#include <unistd.h>

#include "support/range_set.h"

namespace heapscope {

void give_pages_back(const void* bytes, size_t size) {
  const auto address = reinterpret_cast<uintptr_t>(bytes);
  const uint64_t page = getpagesize(), begin = round_up(address, page), end = round_down(address + size, page);
  if (begin < end) madvise(reinterpret_cast<void*>(begin), end - begin, MADV_DONTNEED);
}

}  // namespace heapscope
