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

// All that this folder needs of a process. What cannot be read gives 0 or nothing.
class Memory {
 public:
  using Read = std::function<bool(uint64_t address, std::span<std::byte> into)>;
  explicit Memory(Read read) : read_(std::move(read)) {}

  template <typename T = uint64_t>
  T at(uint64_t address) const {
    T value{};
    return read_(address, std::as_writable_bytes(std::span(&value, 1))) ? value : T{};
  }

  // From the aligned word that holds the range's first byte.
  std::vector<uint64_t> words(Range range) const {
    const uint64_t begin = round_down(range.begin, kWordSize);
    std::vector<uint64_t> words((range.end - begin) / kWordSize);
    if (!read_(begin, std::as_writable_bytes(std::span(words)))) words.clear();
    return words;
  }

 private:
  Read read_;
};

}  // namespace heapscope::platform::glibc
