#include <cstdlib>
#include <new>

#include "support/mapped_memory.h"
#include "support/memory_guard.h"

// Every large vector of the program passes here.
void* operator new(size_t size) {
  constexpr size_t kGuarded = 32 << 10;
  if (size >= kGuarded) heapscope::MemoryGuard::require(size);
  void* block = std::malloc(size);
  if (block == nullptr) throw std::bad_alloc();
  heapscope::prefer_huge_pages(block, size);
  return block;
}

void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, size_t /*size*/) noexcept { std::free(block); }
