#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "platform/native/system_calls.h"

namespace heapscope::process {

using platform::Gadgets;

// Any process has both, in its C library or in the vDSO.
std::optional<Gadgets> find_gadgets(int tid);

// Should we be killed while a thread runs on registers of ours, it has to find its own way back. So this lays a signal
// frame on its stack: the system call gadget returns into rt_sigreturn, which restores all that the thread had.
// The stack gets its bytes back when this ends.
class WayBack {
 public:
  // Lays nothing on the stack of a coroutine or a signal handler, which may have no room.
  WayBack(int tid, const Gadgets& gadgets, const platform::Registers& registers, uint64_t signal_mask);
  ~WayBack();
  WayBack(const WayBack&) = delete;

  uint64_t stack_pointer() const { return stack_pointer_; }  // to run the gadget with
  void forget() { covered_.clear(); }  // for a thread that is gone, whose id an exec may have given to another

 private:
  int tid_;
  uint64_t stack_pointer_;
  std::vector<std::byte> covered_;
};

}  // namespace heapscope::process
