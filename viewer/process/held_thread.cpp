#include "process/held_thread.h"

#include <sys/ptrace.h>

#include <cerrno>

#include "platform/native/registers.h"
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
  if (recovery_frame_) recovery_frame_->forget();
  if (state_ == State::kStopped && !detach()) poll_until([&] { return poll() != State::kStopping; });
}

// A call that had failed is repeated only if no handler is about to run.
void HeldThread::settle_result() {
  if (!std::exchange(owes_eintr_to_handler_, false) || !platform::will_repeat_call(registers_)) return;
  if (!(signal_ != 0 && catches_signal(tid_, signal_)) && !has_pending_handler(tid_)) return;
  platform::set_result(registers_, -EINTR);
  set_registers(registers_);
}

bool HeldThread::detach() {
  settle_result();
  state_ = ptrace(PTRACE_DETACH, tid_, nullptr, signal_) == 0 ? State::kGone : State::kStopping;
  return state_ == State::kGone;
}

void HeldThread::interrupt() {
  if (state_ != State::kRunning && state_ != State::kInCall) return;
  // This fails for a first thread whose id another thread has taken over by an exec.
  state_ = ptrace(PTRACE_INTERRUPT, tid_, nullptr, nullptr) == 0 ? State::kStopping : State::kGone;
}

void HeldThread::let_run() {
  settle_result();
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
    if (!platform::read_registers(tid_, registers_)) return;  // it is being killed
    const bool had_failed = platform::result_of(registers_) == -EINTR;
    call_ = InterruptedCall::find(tid_, registers_);
    owes_eintr_to_handler_ = !platform::kRestartsAfterStop && had_failed;
    vector_state_ = platform::vector_state_of(tid_);
  }
  set_registers(registers_);
  recovery_frame_.reset();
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
  platform::Registers now = {};
  platform::read_registers(tid_, now);
  if (!call_->finish_step(platform::result_of(now), registers_)) call_.reset();
  return_to_program();
}

void HeldThread::return_to_program() {
  owes_eintr_to_handler_ = false;  // the kernel sees the result anew
  set_registers(registers_);
  has_other_registers_ = true;
  ptrace(PTRACE_INTERRUPT, tid_, nullptr, nullptr);
  ptrace(PTRACE_CONT, tid_, nullptr, nullptr);
  state_ = State::kStopping;
}

bool HeldThread::resume_call(const std::optional<Gadgets>& gadgets) {
  // A handler or a stop would end the call in an untraced program too. A signal that is ignored would not, and only
  // ptrace lets it wake the thread.
  if (!call_ || is_in_group_stop_ || (signal_ != 0 && catches_signal(tid_, signal_))) return false;
  const std::optional<InterruptedCall::Step> step = call_->next_step(tid_, registers_);
  if (!step) return false;

  // The thread's own instruction can repeat a wait. It cannot do a step of a transfer, whose result is not the one that
  // the program has to get.
  const uint64_t own_instruction = platform::instruction_pointer(registers_) - platform::kSystemCallLength;
  const uint64_t stack_pointer = platform::stack_pointer(registers_);
  platform::Registers stepping =
      platform::calling(step->call, platform::jumping_to(own_instruction, stack_pointer, registers_));
  if (step->bytes != 0 && gadgets) {
    platform::Registers afterwards = registers_;
    platform::set_result(afterwards, platform::result_of(registers_) + static_cast<int64_t>(step->bytes));
    const uint64_t frame = recovery_frame_.emplace(tid_, *gadgets, afterwards, signal_mask()).stack_pointer();
    if (frame != stack_pointer) stepping = platform::calling_at_gadget(step->call, *gadgets, frame, registers_);
  }
  platform::write_registers(tid_, stepping);
  has_other_registers_ = true;
  step_ = Step::kBeforeEntry;
  state_ = State::kInCall;
  ptrace(PTRACE_SYSCALL, tid_, nullptr, std::exchange(signal_, 0));
  return true;
}

void HeldThread::set_registers(const platform::Registers& registers) {
  registers_ = registers;
  platform::write_registers(tid_, registers_);
}

uint64_t HeldThread::signal_mask() const {
  uint64_t mask = 0;
  ptrace(PTRACE_GETSIGMASK, tid_, sizeof mask, &mask);
  return mask;
}

StoppedThread HeldThread::describe() const {
  const protocol::FrameRegisters frame = platform::frame_registers(registers_);
  return {tid_,
          "",
          platform::stack_pointer(registers_) - platform::kRedZone,
          platform::thread_pointer(registers_),
          platform::register_words(frame, vector_state_),
          frame};
}

}  // namespace heapscope::process
