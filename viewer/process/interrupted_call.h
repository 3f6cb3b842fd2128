#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

#include "platform/native/system_calls.h"

namespace heapscope::process {

// A system call that a stop has interrupted, and that the kernel could not restart without the program noticing. There
// are two kinds:
//
// - A wait that starts its timeout anew. It may expire late, but it would never expire if every snapshot interrupted
// it.
// - A blocking transfer that had moved some of its bytes, and would return a short count.
//
// Either is carried on in steps, each a system call that its thread makes while we watch. Between steps, the registers
// are always those that the program may be let go with.
class InterruptedCall {
 public:
  struct Step {
    platform::SystemCall call;
    uint64_t bytes = 0;  // that it transfers
  };

  // Looks at a thread that has just stopped. Calls such as epoll_wait fail with EINTR after any stop. Their result is
  // changed so that they are repeated instead, unless a signal handler runs, in which case the program would have got
  // EINTR anyway.
  static std::optional<InterruptedCall> find(int tid, platform::Registers& registers);

  // Nothing if a transfer is complete.
  std::optional<Step> next_step(int tid, const platform::Registers& registers) const;

  // Enters the result of a step into the registers. Returns false if it has ended the call.
  bool finish_step(int64_t result, platform::Registers& registers);

  bool is_transfer() const { return is_transfer_; }

  // Whether another stop would lose nothing.
  bool can_be_interrupted_again() const;

 private:
  InterruptedCall(const platform::SystemCall& call, bool is_transfer) : call_(call), is_transfer_(is_transfer) {}

  platform::SystemCall call_;
  bool is_transfer_;
  bool has_timeout_ = !is_transfer_;
  std::chrono::steady_clock::time_point found_at_ = std::chrono::steady_clock::now();
};

}  // namespace heapscope::process
