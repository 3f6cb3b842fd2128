#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "platform/native/system_calls.h"

namespace heapscope::process {

using platform::Gadgets;

// Every process has both gadgets, in its C library or in the vDSO.
std::optional<Gadgets> find_gadgets(int tid);

// If we are killed while a thread runs on our registers, the thread has to restore itself. So this puts a signal frame
// on its stack: the system call gadget returns into rt_sigreturn, which restores all the thread's state. The destructor
// puts the stack's bytes back.
class RecoveryFrame {
 public:
  // Lays nothing on the stack of a coroutine or a signal handler, which may have no room.
  RecoveryFrame(int tid, const Gadgets& gadgets, const platform::Registers& registers, uint64_t signal_mask);
  ~RecoveryFrame();
  RecoveryFrame(const RecoveryFrame&) = delete;

  uint64_t stack_pointer() const { return stack_pointer_; }  // to run the gadget with
  void forget() { covered_.clear(); }  // for a thread that is gone, whose id an exec may have given to another

 private:
  int tid_;
  uint64_t stack_pointer_;
  std::vector<std::byte> covered_;
};

}  // namespace heapscope::process
