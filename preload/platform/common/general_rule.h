#pragma once

#include <cstdint>

// The parts of an unwinding rule that are the same on every processor. `bp` is the frame pointer's register.
namespace heapscope::preload {

enum class RuleKind : uint8_t {
  kMissing,
  kFromSp,         // sp' = sp + frame_size;  ip' = *(sp' + return_offset);  bp' = bp_offset ? *(sp' + bp_offset) : bp
  kFromBp,         // sp' = bp + frame_size;  the rest likewise
  kUnusual,        // frame_size is the index of a GeneralRule
  kAsyncFunction,  // a running part of a Swift async function: its caller's context is at *(bp - 8)
  kAsyncCaller,    // a suspended one, which has a context and no frame; only in a walk, never in the cache
  kOutermost,      // the start of a thread
  kDeadEnd,        // code without usable unwind information, which may still keep a frame pointer
};

// base + offset, or *(base + offset) + addend.
struct Term {
  // kLink is the register in which a call leaves its return address, on processors that have one.
  enum class Base : uint8_t { kSp, kBp, kCallerSp, kLink };
  Base base;
  bool loads;
  int32_t offset;
  int32_t addend;
  bool operator==(const Term&) const = default;

  bool is_word_of_frame() const { return base == Base::kCallerSp && loads && offset < 0 && addend == 0; }
};

// A rule that is too complex for the one word of a Rule, as for signal frames, realigned stacks and hand-written code.
struct GeneralRule {
  Term sp, ip, bp;
  bool is_signal_frame;
  Term link = {Term::Base::kLink};  // only a signal frame restores it
  bool operator==(const GeneralRule&) const = default;
};

}  // namespace heapscope::preload
