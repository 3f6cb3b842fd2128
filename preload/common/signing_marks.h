#pragma once

#include <libunwind.h>

#include <array>
#include <cstdint>
#include <iterator>
#include <span>

namespace heapscope::protocol {

// The places in a function's unwind information that say "from here on, the return address is signed, or no longer".
// libunwind before 1.7 gives up at that instruction. heapscope strips every return address anyway, so it shows
// libunwind a no-op in its place.
class SigningMarks {
 public:
  // `found` is what libunwind's search of a table gave. `byte_at` reads the process.
  template <typename ByteAt>
  void find(const unw_proc_info_t& found, ByteAt byte_at) {
    count_ = 0;
    if (found.unwind_info == nullptr) return;
    // libunwind's private description starts with the bounds of the common instructions, and of the function's own.
    const auto* bounds = static_cast<const unw_word_t*>(found.unwind_info);
    for (uint64_t at = bounds[2]; at < bounds[3] && at - bounds[2] < kLongestProgram && count_ < marks_.size();) {
      const auto read_number = [&] {
        uint64_t number = 0;
        for (int shift = 0; shift < 64; shift += 7) {
          const uint8_t byte = byte_at(at++);
          number |= uint64_t{byte & 0x7fU} << shift;
          if (byte < 0x80) break;
        }
        return number;
      };
      const uint8_t operation = byte_at(at++);
      if (operation == kNegateSignState) marks_[count_++] = at - 1;
      for (const char* operand = operands_of(operation); *operand != '\0'; ++operand) {
        const uint64_t number = *operand == 'n' || *operand == 'b' ? read_number() : *operand - '0';
        if (*operand != 'n') at += number % kLongestProgram;
      }
    }
  }

  // The word that lies at this address, with no-ops for the marks.
  uint64_t hidden_in(uint64_t address, uint64_t word) const {
    for (const uint64_t mark : std::span(marks_).first(count_)) {
      if (mark - address < sizeof word) word &= ~(uint64_t{0xff} << 8 * (mark - address));
    }
    return word;
  }

 private:
  static constexpr uint8_t kNegateSignState = 0x2d;
  static constexpr uint64_t kLongestProgram = 1 << 16;

  // By DWARF 5, section 6.4.2: `n` is a number of variable length, `b` a block after its length, and a digit a size.
  static const char* operands_of(uint8_t operation) {
    static constexpr char kOperands[][3] = {"",   "8", "1", "2", "4",  "nn", "n",  "n", "n",  "nn", "",  "",
                                            "nn", "n", "n", "b", "nb", "nn", "nn", "n", "nn", "nn", "nb"};
    constexpr uint8_t kOffset = 0x80, kSizeOfArguments = 0x2e;
    if (operation < std::size(kOperands)) return kOperands[operation];
    return (operation & 0xc0) == kOffset || operation == kSizeOfArguments ? "n" : "";
  }

  std::array<uint64_t, 64> marks_;
  size_t count_ = 0;
};

}  // namespace heapscope::protocol
