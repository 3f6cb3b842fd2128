#include <sys/mman.h>

#include <cstdint>
#include <cstdlib>
#include <new>

#include "platform/native/machine.h"
#include "support/memory_guard.h"

// The tables of a large heap are walked in no order, and with small pages most of that time goes to page faults and
// misses of the TLB. Most systems give huge pages only to those who ask.
void* operator new(size_t size) {
  constexpr size_t kGuarded = 32 << 10, kLarge = 8 << 20;
  if (size >= kGuarded) heapscope::MemoryGuard::require(size);
  void* block = std::malloc(size);
  if (block == nullptr) throw std::bad_alloc();
  if (size >= kLarge) {
    const auto address = reinterpret_cast<uintptr_t>(block);
    const uintptr_t page_mask = heapscope::platform::page_size() - 1;
    madvise(reinterpret_cast<void*>(address & ~page_mask), size + (address & page_mask), MADV_HUGEPAGE);
  }
  return block;
}

void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, size_t /*size*/) noexcept { std::free(block); }
