#pragma once

#include <algorithm>
#include <cstdint>

#include "protocol/events.h"
#include "trace/model/ids.h"

namespace heapscope::record {

// A live block, packed into three words. Bit fields would be written in pieces, and reading a word that was just
// written in pieces stalls the processor.
//
//    extent:  | slack 16 | address 48 |
//    first:   | tag, low 12 | number 52 |
//    second:  | tag, high 6 | stack 28 | size 30 |
class TrackedBlock {
  static constexpr int kNumberBits = 52, kTagBits = 18, kStackBits = 28, kSizeBits = 30;
  static constexpr int kLowTagBits = 64 - kNumberBits, kHighTagShift = kStackBits + kSizeBits;

 public:
  static constexpr uint32_t kHugeSize = (1U << kSizeBits) - 1;  // Recording::size_of knows the size
  static constexpr uint32_t kMaxTag = (1U << kTagBits) - 1;
  static constexpr uint32_t kMaxStack = (1U << kStackBits) - 1;
  // 28 years at five million allocations a second. A recording ends before it gets there.
  static constexpr trace::BlockNumber kMaxNumber = (uint64_t{1} << kNumberBits) - 1;

  TrackedBlock() = default;  // no block
  TrackedBlock(protocol::Word extent, trace::BlockNumber number, trace::StackId stack = 0, uint64_t size = 0)
      : extent_(extent), first_(number), second_(uint64_t{stack} << kSizeBits | std::min<uint64_t>(size, kHugeSize)) {}

  explicit operator bool() const { return extent_ != 0; }
  void forget() { extent_ = 0; }

  protocol::Word extent() const { return extent_; }
  uint64_t address() const { return extent_ & protocol::kAddressMask; }
  trace::BlockNumber number() const { return first_ & kMaxNumber; }
  trace::StackId stack() const { return second_ >> kSizeBits & kMaxStack; }
  uint32_t size() const { return second_ & kHugeSize; }

  // An index into the process's ObjectTags.
  uint32_t tag() const { return first_ >> kNumberBits | second_ >> kHighTagShift << kLowTagBits; }
  void set_tag(uint64_t tag) {
    first_ = number() | tag << kNumberBits;
    second_ = (second_ & ((uint64_t{1} << kHighTagShift) - 1)) | tag >> kLowTagBits << kHighTagShift;
  }

 private:
  protocol::Word extent_ = 0;
  uint64_t first_ = 0, second_ = 0;
};
static_assert(sizeof(TrackedBlock) == 24);

}  // namespace heapscope::record
