#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "process/image.h"
#include "process/interrupted_call.h"
#include "process/ptrace_stop.h"
#include "process/recovery_frame.h"

namespace heapscope::process {

// One thread of another process that ptrace holds. Nothing here waits. Only the thread that made it may use it.
//
//   seize --> kStopping --> kStopped --> let_run --> kRunning
//                ^             |
//                |          resume_call
//                |             v
//                +--------- kInCall      when the call ends or a signal comes, before the program's code runs
class HeldThread {
 public:
  enum class State { kRunning, kStopping, kStopped, kInCall, kEnded, kGone };

  // Returns null, with errno set, if ptrace is refused.
  static std::unique_ptr<HeldThread> seize(int pid, int tid);

  // Lets a thread that is stopped go. The kernel lets any other go when the thread that holds it ends.
  ~HeldThread();
  HeldThread(const HeldThread&) = delete;

  int pid() const { return pid_; }
  int tid() const { return tid_; }
  State state() const { return state_; }
  State poll();  // handles the stops that ptrace reports, and returns the new state

  void interrupt();
  void let_run();
  bool detach();  // false if it was killed while it was stopped; then it is kStopping, until its end has been polled

  // Has a stopped thread go on with an InterruptedCall. Returns false if it has none.
  bool resume_call(const std::optional<Gadgets>& gadgets);
  bool has_call() const { return call_.has_value(); }
  bool is_transferring() const { return call_ && call_->is_transfer(); }
  bool can_be_interrupted() const { return !call_ || call_->can_be_interrupted_again(); }

  // These describe a thread that is kStopped or kInCall, as the program will find it.
  const platform::Registers& registers() const { return registers_; }
  void set_registers(const platform::Registers& registers);
  StoppedThread describe() const;
  uint64_t signal_mask() const;
  bool is_taking_signal() const { return signal_ != 0; }
  bool is_in_group_stop() const { return is_in_group_stop_; }

  // For a caller that has run the thread on other registers. The thread gets its own back, in the kind of stop where
  // the kernel repeats an interrupted call, so it is kStopping for a moment.
  void return_to_program();
  void abandon() { state_ = State::kGone; }  // to its RecoveryFrame

 private:
  HeldThread(int pid, int tid) : pid_(pid), tid_(tid) {}
  void take_stop(const PtraceStop& stop);
  void take_step_stop();
  void settle_result();

  const int pid_, tid_;
  State state_ = State::kRunning;
  platform::Registers registers_ = {};
  std::vector<std::byte> vector_state_;
  bool has_other_registers_ = false;  // than `registers_`
  int signal_ = 0;                    // that it is about to take
  bool is_in_group_stop_ = false;
  bool owes_eintr_to_handler_ = false;  // and the kernel would not see to that

  std::optional<InterruptedCall> call_;
  std::optional<RecoveryFrame> recovery_frame_;  // of a step
  enum class Step { kNone, kBeforeEntry, kInside } step_ = Step::kNone;
};

}  // namespace heapscope::process
