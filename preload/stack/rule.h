#pragma once

#include <cstdint>

#include "system/processor.h"

// How to get from a frame to its caller on x86-64.
namespace heapscope::preload {

enum class RuleKind : uint8_t {
  kMissing,
  kFromSp,     // sp' = sp + frame_size;  ip' = *(sp' - 8);  bp' = bp_offset ? *(sp' + bp_offset) : bp
  kFromBp,     // sp' = bp + frame_size;  the rest likewise
  kUnusual,    // frame_size is the index of a Recipe
  kOutermost,  // the start of a thread
  kDeadEnd,    // code without usable unwind information
};

struct Rule {
  uint32_t frame_size;
  RuleKind kind;
  int8_t bp_offset;
  uint16_t module_index;
};
static_assert(sizeof(Rule) == 8);

// base + offset, or *(base + offset) + addend.
struct Term {
  enum class Base : uint8_t { kSp, kBp, kCallerSp };
  Base base;
  bool loads;
  int32_t offset;
  int32_t addend;
  bool operator==(const Term&) const = default;
};

// For signal frames, realigned stacks and hand-written code.
struct Recipe {
  Term sp, ip, bp;
  bool is_signal_frame;
  bool operator==(const Recipe&) const = default;
};

}  // namespace heapscope::preload
