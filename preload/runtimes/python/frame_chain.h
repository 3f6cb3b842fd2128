#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "runtimes/python/locations.h"

namespace heapscope::preload::python {

// The Python frames of one thread, outermost first. Like the walk of the native stack, it follows the chain only until
// it meets a frame of the previous one, and confirms the rest with loads that do not wait for each other, from the
// inside out. All zeros is its initial state.
class FrameChain {
 public:
  // Level 0 stands for no frame. The last three describe the chain up to this level.
  struct Level {
    protocol::Word frame;  // 0 if stacks leave it out
    uintptr_t entry;       // the nearest frame that lies on the native stack
    uint64_t hash;
    uint16_t shown;
    uint16_t test_level;   // that of the outermost frame that runs a test of unittest
    uint16_t test_method;  // in that frame
  };

  [[gnu::always_inline]] void follow(uintptr_t innermost, RingWriter& ring);

  uint32_t depth() const { return depth_; }
  bool is_cut() const { return is_cut_; }
  const Level& level(uint32_t index) const { return levels_[index]; }
  uintptr_t address_of(uint32_t index) const { return links_[index].address; }

  // How many of the outermost levels have the frames that they had at the last call.
  uint32_t take_unchanged() { return std::min(std::exchange(unchanged_, depth_), depth_); }

 private:
  static constexpr uint32_t kMaxDepth = protocol::kMaxStackDepth;

  struct Link {
    uintptr_t address, instruction;
  };

  uint16_t& likely_level_of(uintptr_t address) { return likely_levels_[address / 16 % std::size(likely_levels_)]; }
  uint32_t first_changed(uint32_t inner) const;
  void add(uintptr_t address, RingWriter& ring);

  uint32_t depth_, unchanged_;
  uint32_t frees_of_code_;
  bool is_cut_;
  uint16_t likely_levels_[1024];
  Link links_[1 + kMaxDepth];
  Level levels_[1 + kMaxDepth];
  uintptr_t walked_[kMaxDepth];  // innermost first
  Locations locations_;
};

// Returns 0 if none has changed. An instruction's address identifies its code, for as long as no code is freed.
[[gnu::always_inline]] inline uint32_t FrameChain::first_changed(uint32_t inner) const {
  const size_t instruction = interpreter.layout.frame.instruction, previous = interpreter.layout.frame.previous;
  const Link* link = links_ + inner;
  for (uintptr_t address = link->address; address != 0; --link) {
    const uintptr_t outer = link[-1].address;
    if (field(address, instruction) != link->instruction || field(address, previous) != outer) break;
    address = outer;
    asm("" : "+r"(address));  // or the compiler may take the equal word that was just loaded, and wait for it
  }
  return link - links_;
}

[[gnu::always_inline]] inline void FrameChain::add(uintptr_t address, RingWriter& ring) {
  const abi::Layout::Frame& at = interpreter.layout.frame;
  const uintptr_t instruction = field(address, at.instruction);
  Level level = levels_[depth_++];
  level.frame = 0;
  if (field<uint8_t>(address, at.owner) >= abi::kOwnedByNativeStack) {
    level.entry = address;
  } else if (const auto& found = locations_.find(interpreter.reference(address, at.code), instruction, ring);
             found.frame != 0) {
    level.frame = found.frame;
    level.hash = mix(level.hash, found.frame);
    ++level.shown;
    if (found.test_method != 0 && level.test_level == 0) [[unlikely]] {
      level.test_level = depth_;
      level.test_method = found.test_method;
    }
  }
  if (levels_[depth_].frame != level.frame) unchanged_ = std::min(unchanged_, depth_ - 1);
  levels_[depth_] = level;
  links_[depth_] = {address, instruction};
  likely_level_of(address) = depth_;
}

inline void FrameChain::follow(uintptr_t innermost, RingWriter& ring) {
  const uint32_t frees = interpreter.frees_of_code();
  uint32_t candidates = std::exchange(frees_of_code_, frees) == frees && !is_cut_ ? depth_ : 0;
  uint32_t kept = 0, walked = 0;
  uintptr_t address = innermost;
  for (; address != 0 && walked < kMaxDepth; address = field(address, interpreter.layout.frame.previous)) {
    const uint32_t index = likely_level_of(address);
    if (index <= candidates && links_[index].address == address && index + walked <= kMaxDepth) {
      const uint32_t changed = first_changed(index);
      if (changed == 0) {
        kept = index;
        break;
      }
      candidates = changed - 1;
    }
    walked_[walked++] = address;
  }
  is_cut_ = address != 0 && kept == 0;
  for (depth_ = kept; walked != 0;) add(walked_[--walked], ring);
}

}  // namespace heapscope::preload::python
