#pragma once

#include <protozero/varint.hpp>

#include <cstdint>
#include <string>
#include <string_view>

#include "trace/format.h"

namespace heapscope::trace {

// A sequence of varints that are alike, and so compress well together.
class Column {
 public:
  void put(uint64_t value) {
    if (bytes_.size() - size_ < protozero::max_varint_length) [[unlikely]]
      bytes_.resize(bytes_.size() * 2 + 64);
    size_ += protozero::add_varint_to_buffer(bytes_.data() + size_, value);
  }

  // Stores the difference, which wraps around, and makes `value` the next one's base.
  template <typename Number>
  void put_delta(Number value, Number& base) {
    put(protozero::encode_zigzag64(static_cast<int64_t>(uint64_t{value} - base)));
    base = value;
  }

  std::string_view bytes() const { return {bytes_.data(), size_}; }
  void clear() { size_ = 0; }

 private:
  std::string bytes_;
  size_t size_ = 0;
};

// Reads a Column back. Throws at its end.
class ColumnCursor {
 public:
  ColumnCursor() = default;
  explicit ColumnCursor(std::string_view bytes) : next_(bytes.data()), end_(bytes.data() + bytes.size()) {}

  uint64_t get() { return protozero::decode_varint(&next_, end_); }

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
  const char* next_ = nullptr;
  const char* end_ = nullptr;
};

}  // namespace heapscope::trace
