#pragma once

#include <cstdint>
#include <span>

namespace heapscope::protocol::python {

// Reads a code object's co_linetable. An entry covers 1 to 8 code units, and only its first byte has the top bit set:
//
//    1 | form: 4 bits | units - 1: 3 bits      forms 0 to 9, 15: the line stays   10 to 12: it grows by form - 10
//                                              13, 14: it changes by the signed number that follows
//
// A number has six bits in each byte, the lowest first, and bit 6 says that another byte follows. Its sign is its
// lowest bit. A cursor goes on from where it last stood, since a module's body is long and runs once from top to
// bottom.
class LineCursor {
 public:
  // An instruction that has no line gets that of the one before it.
  int32_t line_of(uint32_t unit, std::span<const uint8_t> table, int32_t first_line) {
    if (unit < entry_begin_) *this = {};
    while (unit >= entry_end_ && next_byte_ < table.size()) {
      const uint8_t head = table[next_byte_++];
      const unsigned form = head >> 3 & 15;
      entry_begin_ = entry_end_;
      entry_end_ += (head & 7) + 1;
      if (form >= 10 && form <= 12) lines_ += form - 10;
      if (form == 13 || form == 14) lines_ += signed_number(table.subspan(next_byte_));
      while (next_byte_ < table.size() && table[next_byte_] < 0x80) ++next_byte_;
    }
    return static_cast<int32_t>(first_line + lines_);
  }

 private:
  static uint32_t signed_number(std::span<const uint8_t> bytes) {
    uint32_t number = 0;
    for (size_t index = 0; index < bytes.size() && 6 * index < 32; ++index) {
      number |= (bytes[index] & 63U) << 6 * index;
      if ((bytes[index] & 64) == 0) break;
    }
    return (number & 1) != 0 ? -(number >> 1) : number >> 1;
  }

  uint32_t next_byte_ = 0, entry_begin_ = 0, entry_end_ = 0;
  uint32_t lines_ = 0;  // after the first, modulo 2^32
};

}  // namespace heapscope::protocol::python
