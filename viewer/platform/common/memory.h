#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "support/range_set.h"

// glibc's private structures are recognised by their contents, since its symbols are rarely installed and its offsets
// change. Each is checked before it is trusted.
namespace heapscope::platform::glibc {

// All that reading them needs of a process. What cannot be read gives 0 or nothing.
class Memory {
 public:
  using Read = std::function<bool(uint64_t address, std::span<std::byte> into)>;
  explicit Memory(Read read) : read_(std::move(read)) {}

  template <typename T = uint64_t>
  T at(uint64_t address) const {
    T value{};
    return read_(address, std::as_writable_bytes(std::span(&value, 1))) ? value : T{};
  }

  // From the aligned word that holds the range's first byte, up to the first page that cannot be read. A damaged core
  // can claim any size for a module's data, so there is a bound too.
  std::vector<uint64_t> words(Range range) const {
    constexpr size_t kMostWords = 32 << 20;
    std::vector<uint64_t> words;
    for (uint64_t at = round_down(range.begin, kWordSize); at < range.end && words.size() < kMostWords;) {
      const size_t count = std::min(kPageSize - at % kPageSize, range.end - at) / kWordSize;
      words.resize(words.size() + count);
      if (count == 0 || !read_(at, std::as_writable_bytes(std::span(words).last(count)))) {
        words.resize(words.size() - count);
        break;
      }
      at += count * kWordSize;
    }
    return words;
  }

 private:
  Read read_;
};

}  // namespace heapscope::platform::glibc
