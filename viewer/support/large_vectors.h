#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <type_traits>
#include <vector>

#include "support/memory_guard.h"

// A vector that is copied, as when it grows, takes twice its memory for a moment. The tables of a large heap cannot
// afford that, so these give the pages of the source back while they copy.
namespace heapscope {

// The whole pages within these bytes may read as zeros afterwards.
void give_pages_back(const void* bytes, size_t size);

// `to` must have the capacity.
template <typename T>
requires std::is_trivially_copyable_v<T>
void move_to_end(std::vector<T>& to, std::span<T> from) {
  constexpr size_t kPiece = (8 << 20) / sizeof(T);
  for (size_t done = 0; done < from.size();) {
    const size_t size = std::min(kPiece, from.size() - done);
    to.insert(to.end(), from.begin() + done, from.begin() + done + size);
    done += size;
    if (size == kPiece) give_pages_back(from.data(), done * sizeof(T));
  }
}

template <typename T>
void make_room(std::vector<T>& items, size_t more) {
  if (items.size() + more <= items.capacity()) [[likely]]
    return;
  // Capacity costs nothing until it is used, while each reallocation takes fresh pages. So medium-sized vectors grow in
  // large steps.
  constexpr size_t kLongestStride = (256 << 20) / sizeof(T), kSmall = (64 << 10) / sizeof(T);
  const size_t needed = items.size() + more;
  size_t stride = needed;
  if (needed >= kSmall) {
    // A MemoryGuard cannot see reserved capacity being filled, so near a limit the steps are small.
    stride = std::max(needed, std::min(31 * needed, kLongestStride));
    stride = std::clamp<size_t>(MemoryGuard::room() / 8 / sizeof(T), needed / 8, stride);
  }
  std::vector<T> larger;
  larger.reserve(needed + stride);
  move_to_end(larger, std::span(items));
  items.swap(larger);
}

template <typename T>
void append(std::vector<T>& items, const std::type_identity_t<T>& item) {
  make_room(items, 1);
  items.push_back(item);
}

// For a stack that has been deep, and shrinks while other tables grow.
template <typename T>
T take_last(std::vector<T>& items) {
  constexpr size_t kStep = 1 << 17;
  const T last = items.back();
  items.pop_back();
  if (const size_t kept = items.size() + kStep; kept % kStep == 0 && kept > kStep && kept + kStep <= items.capacity()) {
    give_pages_back(items.data() + kept, kStep * sizeof(T));
  }
  return last;
}

}  // namespace heapscope
