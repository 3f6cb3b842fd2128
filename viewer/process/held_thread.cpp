#include "process/held_thread.h"

#include <sys/ptrace.h>

#include "platform/x86_64/registers.h"
#include "process/proc_files.h"

namespace heapscope::process {

using Cause = PtraceStop::Cause;

std::unique_ptr<HeldThread> HeldThread::seize(int pid, int tid) {
  if (ptrace(PTRACE_SEIZE, tid, nullptr, PTRACE_O_TRACESYSGOOD) != 0) return nullptr;
  std::unique_ptr<HeldThread> thread(new HeldThread(pid, tid));
  thread->interrupt();
  return thread;
}

HeldThread::~HeldThread() {
  if (way_back_) way_back_->forget();
  if (state_ == State::kStopped && !detach()) poll_until([&] { return poll() != State::kStopping; });
}

bool HeldThread::detach() {
  state_ = ptrace(PTRACE_DETACH, tid_, nullptr, signal_) == 0 ? State::kGone : State::kStopping;
  return state_ == State::kGone;
}

void HeldThread::interrupt() {
  if (state_ != State::kRunning && state_ != State::kInCall) return;
  // This fails for a first thread whose id another thread has taken over by an exec.
  state_ = ptrace(PTRACE_INTERRUPT, tid_, nullptr, nullptr) == 0 ? State::kStopping : State::kGone;
}

void HeldThread::let_run() {
  ptrace(PTRACE_CONT, tid_, nullptr, std::exchange(signal_, 0));
  call_.reset();
  state_ = State::kRunning;
}

HeldThread::State HeldThread::poll() {
  while (state_ != State::kGone) {
    const PtraceStop stop = next_stop(pid_, tid_);
    if (stop.cause == Cause::kNone) break;
    if (stop.cause == Cause::kSystemCall) {
      take_step_stop();
    } else if (stop.cause == Cause::kGone || stop.cause == Cause::kEnded) {
      return state_ = stop.cause == Cause::kGone ? State::kGone : State::kEnded;
    } else {
      take_stop(stop);
      break;
    }
  }
  return state_;
}

void HeldThread::take_stop(const PtraceStop& stop) {
  if (!std::exchange(has_other_registers_, false)) {
    if (ptrace(PTRACE_GETREGS, tid_, nullptr, &registers_) != 0) return;  // it is being killed
    call_ = InterruptedCall::find(tid_, registers_);
    vector_state_ = platform::vector_state_of(tid_);
  }
  set_registers(registers_);
  way_back_.reset();
  step_ = Step::kNone;
  signal_ = stop.signal;
  is_in_group_stop_ = stop.cause == Cause::kGroupStop;
  state_ = State::kStopped;
}

void HeldThread::take_step_stop() {
  if (std::exchange(step_, Step::kInside) == Step::kBeforeEntry) {
    // Any stop uses up a pending interrupt.
    if (state_ == State::kStopping) ptrace(PTRACE_INTERRUPT, tid_, nullptr, nullptr);
    ptrace(PTRACE_SYSCALL, tid_, nullptr, nullptr);
    return;
  }
  user_regs_struct now = {};
  ptrace(PTRACE_GETREGS, tid_, nullptr, &now);
  if (!call_->finish_step(platform::result_of(now), registers_)) call_.reset();
  return_to_program();
}

void HeldThread::return_to_program() {
  set_registers(registers_);
  has_other_registers_ = true;
  ptrace(PTRACE_INTERRUPT, tid_, nullptr, nullptr);
  ptrace(PTRACE_CONT, tid_, nullptr, nullptr);
  state_ = State::kStopping;
}

bool HeldThread::carry_on_call(const std::optional<Gadgets>& gadgets) {
  // A handler or a stop would end the call in an untraced program too. A signal that is ignored would not, and only
  // ptrace lets it wake the thread.
  if (!call_ || is_in_group_stop_ || (signal_ != 0 && catches_signal(tid_, signal_))) return false;
  const std::optional<InterruptedCall::Step> step = call_->next_step(tid_, registers_);
  if (!step) return false;

  // The thread's own instruction can repeat a wait. The result of a transfer's step is not the one that it is owed.
  uint64_t code = registers_.rip - platform::kSystemCallLength, stack_pointer = registers_.rsp;
  if (step->bytes != 0 && gadgets) {
    user_regs_struct afterwards = registers_;
    platform::set_result(afterwards, platform::result_of(registers_) + static_cast<int64_t>(step->bytes));
    const uint64_t frame = way_back_.emplace(tid_, *gadgets, afterwards, signal_mask()).stack_pointer();
    if (frame != stack_pointer) code = gadgets->system_call;
    stack_pointer = frame;
  }
  const user_regs_struct stepping =
      platform::calling(step->call, platform::jumping_to(code, stack_pointer, registers_));
  ptrace(PTRACE_SETREGS, tid_, nullptr, &stepping);
  has_other_registers_ = true;
  step_ = Step::kBeforeEntry;
  state_ = State::kInCall;
  ptrace(PTRACE_SYSCALL, tid_, nullptr, std::exchange(signal_, 0));
  return true;
}

void HeldThread::set_registers(const user_regs_struct& registers) {
  registers_ = registers;
  ptrace(PTRACE_SETREGS, tid_, nullptr, &registers_);
}

uint64_t HeldThread::signal_mask() const {
  uint64_t mask = 0;
  ptrace(PTRACE_GETSIGMASK, tid_, sizeof mask, &mask);
  return mask;
}

StoppedThread HeldThread::describe() const {
  const protocol::FrameRegisters frame = platform::frame_registers(registers_);
  return {
      tid_, "", registers_.rsp - platform::kRedZone, registers_.fs_base, platform::register_words(frame, vector_state_),
      frame};
}

}  // namespace heapscope::process
