#pragma once

#include <cstddef>
#include <cstring>

// A block that is handed out again still holds its last user's pointers, which would hide leaks from a snapshot.
// Blocks are cleared when they are allocated, not when freed, so that a use after free reads what it would untraced.
namespace heapscope::preload {

// Writes only to pages that are already in use.
void clear_large(char* begin, size_t size);

[[gnu::always_inline]] inline void clear_stale_pointers(char* begin, size_t size) {
  constexpr size_t kStore = 16;
  if (size - kStore <= kStore) {
    std::memset(begin, 0, kStore);
    std::memset(begin + size - kStore, 0, kStore);
  } else if (size - 2 * kStore <= 2 * kStore) {
    std::memset(begin, 0, 2 * kStore);
    std::memset(begin + size - 2 * kStore, 0, 2 * kStore);
  } else {
    clear_large(begin, size);
  }
}

}  // namespace heapscope::preload
