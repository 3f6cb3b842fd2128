#pragma once

#include <chrono>
#include <csignal>
#include <functional>

#include "record/launch/witness.h"
#include "support/descriptor.h"

namespace heapscope::record {

// Returns the mask as it was.
sigset_t block_every_signal();

// Makes the process that the caller started behave as its child, the program, does. Signals go on to the program unless
// they reached it anyway, it stops when the program does, and as pid 1 it reaps the orphans.
class StandIn {
 public:
  // Every signal must be blocked, and there must be no other thread.
  explicit StandIn(int program_pid);

  // Returns the program's wait status.
  int await_program();

  // For the time after the program has ended. Calls `interrupted` for each signal that asks to end.
  void await_readable(const Descriptor& channel, const std::function<void()>& interrupted);

 private:
  void pass_on(const signalfd_siginfo& signal);
  void lend_terminal(const Descriptor& terminal) const;

  int program_pid_;
  Witness witness_;
  Descriptor signals_;
  signalfd_siginfo last_for_group_ = {};
  std::chrono::steady_clock::time_point last_for_group_at_;
};

}  // namespace heapscope::record
