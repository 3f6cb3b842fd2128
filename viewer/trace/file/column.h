#pragma once

#include <protozero/varint.hpp>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>

#include "trace/file/format.h"

namespace heapscope::trace {

// A sequence of varints, or of bytes, that are alike, and so compress well together.
class Column {
 public:
  void put(uint64_t value) {
    if (end_ - next_ < protozero::max_varint_length) [[unlikely]]
      grow();
    if (value >> 21 != 0) [[unlikely]] {
      next_ += protozero::add_varint_to_buffer(next_, value);
      return;
    }
    // The lengths of the shorter ones are too irregular for branches.
    const unsigned has_second = value >> 7 != 0, has_third = value >> 14 != 0;
    char* const out = next_;
    next_ += 1 + has_second + has_third;
    out[0] = static_cast<char>((value & 0x7f) | has_second << 7);
    out[1] = static_cast<char>((value >> 7 & 0x7f) | has_third << 7);
    out[2] = static_cast<char>(value >> 14);
  }

  void put_byte(uint64_t low_byte) {
    if (next_ == end_) [[unlikely]]
      grow();
    *next_++ = static_cast<char>(low_byte);
  }

  // For a loop that writes at most so many bytes by itself, and then passes their end to `commit`.
  char* reserve(size_t bytes) {
    while (static_cast<size_t>(end_ - next_) < bytes) grow();
    return next_;
  }
  void commit(char* end) { next_ = end; }

  // Stores the difference, which wraps around, and makes `value` the next one's base.
  template <typename Number>
  void put_delta(Number value, Number& base) {
    put(protozero::encode_zigzag64(static_cast<int64_t>(uint64_t{value} - base)));
    base = value;
  }

  std::string_view bytes() const { return {buffer_.get(), next_}; }
  void clear() { next_ = buffer_.get(); }

 private:
  [[gnu::noinline]] void grow() {
    const size_t capacity = 2 * (end_ - buffer_.get()) + 256;
    auto larger = std::make_unique_for_overwrite<char[]>(capacity);
    next_ = std::copy(buffer_.get(), next_, larger.get());
    end_ = larger.get() + capacity;
    buffer_ = std::move(larger);
  }

  std::unique_ptr<char[]> buffer_;
  char* next_ = nullptr;
  char* end_ = nullptr;
};

// Reads a Column back. Throws at its end.
class ColumnCursor {
 public:
  ColumnCursor() = default;
  explicit ColumnCursor(std::string_view bytes) : next_(bytes.data()), end_(bytes.data() + bytes.size()) {}

  // Nearly all values take one or two bytes, and protozero would decode only the first kind inline.
  [[gnu::always_inline]] uint64_t get() {
    if (end_ - next_ >= 2 && (next_[0] & next_[1] & 0x80) == 0) [[likely]] {
      const unsigned first = static_cast<uint8_t>(next_[0]);
      const unsigned more = first >> 7;
      const unsigned second = static_cast<uint8_t>(next_[1]) & -more;
      next_ += 1 + more;
      return (first & 0x7f) | second << 7;
    }
    const auto [value, end] = get_long(next_, end_);
    next_ = end;
    return value;
  }

  unsigned get_byte() {
    require(next_ != end_, "a column that ends too soon");
    return static_cast<uint8_t>(*next_++);
  }

  uint32_t get_below(size_t limit, const char* complaint) {
    const uint64_t value = get();
    require(value < limit, complaint);
    return static_cast<uint32_t>(value);
  }

  template <typename Number>
  Number get_delta(Number& base) {
    base += static_cast<Number>(protozero::decode_zigzag64(get()));
    return base;
  }

  bool empty() const { return next_ == end_; }
  size_t bytes_left() const { return end_ - next_; }

 private:
  // It is static so that a cursor can stay in registers.
  [[gnu::noinline]] static std::pair<uint64_t, const char*> get_long(const char* next, const char* end) {
    const uint64_t value = protozero::decode_varint(&next, end);
    return {value, next};
  }

  const char* next_ = nullptr;
  const char* end_ = nullptr;
};

}  // namespace heapscope::trace
