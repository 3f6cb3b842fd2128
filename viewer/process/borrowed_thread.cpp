#include "process/borrowed_thread.h"

#include <linux/rseq.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include <chrono>
#include <csignal>
#include <cstring>

#include "platform/native/registers.h"
#include "platform/native/signal_frame.h"
#include "process/live_memory.h"
#include "support/error.h"

namespace heapscope::process {
namespace {

// The lent memory has the stack, then the signal frame that restores the thread, then the data that the caller places
// there.
constexpr uint64_t kLentStackBytes = 512 << 10, kLentFrameBytes = 32 << 10, kLentBytes = 576 << 10;

// Blocking a signal that a fault then raises would reset the program's handler.
constexpr uint64_t kAllButFaults = [] {
  uint64_t mask = UINT64_MAX;
  for (const int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS}) mask &= ~(uint64_t{1} << (fault - 1));
  return mask;
}();

void set_signal_mask(int tid, uint64_t mask) { ptrace(PTRACE_SETSIGMASK, tid, sizeof mask, &mask); }

}  // namespace

BorrowedThread::BorrowedThread(HeldThread& thread, const Gadgets& gadgets, std::function<bool()> gives_up)
    : thread_(thread),
      tid_(thread.tid()),
      gadgets_(gadgets),
      gives_up_(std::move(gives_up)),
      signal_mask_(thread.signal_mask()),
      vector_state_(platform::vector_state_of(tid_)) {
  leave_restartable_sequence();
  recovery_frame_.emplace(tid_, gadgets, thread.registers(), signal_mask_);
  set_signal_mask(tid_, UINT64_MAX);
  ptrace(PTRACE_SETOPTIONS, tid_, nullptr, PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE);
}

// The kernel aborts such a sequence after a stop, unless the thread has been elsewhere meanwhile.
void BorrowedThread::leave_restartable_sequence() {
  __ptrace_rseq_configuration area = {};
  if (ptrace(PTRACE_GET_RSEQ_CONFIGURATION, tid_, sizeof area, &area) <= 0 || area.rseq_abi_pointer == 0) return;
  uint64_t address = 0;
  rseq_cs sequence = {};
  read_memory(tid_, area.rseq_abi_pointer + offsetof(rseq, rseq_cs), std::as_writable_bytes(std::span(&address, 1)));
  read_memory(tid_, address, std::as_writable_bytes(std::span(&sequence, 1)));
  platform::Registers registers = thread_.registers();
  if (platform::instruction_pointer(registers) - sequence.start_ip >= sequence.post_commit_offset) return;
  platform::set_instruction_pointer(registers, sequence.abort_ip);
  thread_.set_registers(registers);
}

// Returns at the next entry to a system call, or exit from one.
platform::Registers BorrowedThread::run_to_system_call(bool can_give_up) {
  using Cause = PtraceStop::Cause;
  for (int signal = 0;;) {
    ptrace(PTRACE_SYSCALL, tid_, nullptr, std::exchange(signal, 0));
    // Only a thread that is stuck is given up, so that Ctrl-C cannot cut a step short.
    const auto stuck_from = std::chrono::steady_clock::now() + std::chrono::milliseconds(500);
    PtraceStop stop;
    poll_until([&] {
      stop = next_stop(thread_.pid(), tid_);
      return stop.cause != Cause::kNone ||
             (gives_up_() && can_give_up && std::chrono::steady_clock::now() > stuck_from);
    });
    if (stop.cause == Cause::kNone || stop.cause == Cause::kGone) thread_.abandon();
    if (stop.cause == Cause::kNone) {
      throw Error("thread {} is still waiting for a lock of the program's; it will go on by itself", tid_);
    }
    platform::Registers now = {};
    if (!platform::read_registers(tid_, now)) throw Error("it has ended");
    if (stop.cause == Cause::kSystemCall) return now;
    if (unsigned long child = 0;
        stop.cause == Cause::kClone && ptrace(PTRACE_GETEVENTMSG, tid_, nullptr, &child) == 0) {
      child_ = static_cast<int>(child);
    }
    if (stop.cause != Cause::kSignal) continue;
    siginfo_t info = {};
    ptrace(PTRACE_GETSIGINFO, tid_, nullptr, &info);
    if (stop.signal == SIGSTOP) {
      must_stop_later_ = true;
    } else if (info.si_code > 0) {
      throw Error("a function that heapscope called in it raised SIG{} at {:#x}; the signal was not delivered",
                  sigabbrev_np(stop.signal), platform::instruction_pointer(now));
    } else {
      signal = stop.signal;  // someone sent it
    }
  }
}

int64_t BorrowedThread::system_call(const platform::SystemCall& call) {
  platform::write_registers(
      tid_, platform::calling_at_gadget(call, gadgets_, recovery_frame_->stack_pointer(), thread_.registers()));
  run_to_system_call(false);
  return platform::result_of(run_to_system_call(false));
}

void BorrowedThread::lend_stack() {
  if (vector_state_.empty()) throw Error("cannot save the registers of thread {}: {}", tid_, errno_text());
  set_signal_mask(tid_, kAllButFaults);
  ptrace(PTRACE_SETOPTIONS, tid_, nullptr, PTRACE_O_TRACESYSGOOD);

  const int64_t memory =
      system_call({SYS_mmap, {0, kLentBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, UINT64_MAX, 0}});
  if (memory < 0) throw Error("it cannot map memory: {}", std::strerror(static_cast<int>(-memory)));
  memory_ = memory;
  frame_ = memory_ + kLentStackBytes;
  placed_ = frame_ + kLentFrameBytes;
  const std::vector<std::byte> frame =
      platform::signal_frame(frame_, gadgets_.signal_return, thread_.registers(), vector_state_, signal_mask_);
  write(frame_, frame.data(), frame.size());
}

// Should we be gone when the function returns, the thread goes on into rt_sigreturn, which restores all its state.
uint64_t BorrowedThread::call(uint64_t function, std::array<uint64_t, 2> arguments) {
  const platform::FunctionCall call(function, arguments, gadgets_, frame_, thread_.registers());
  write(frame_ - kWordSize, &call.word_below_frame, kWordSize);
  platform::write_registers(tid_, call.at_start);
  for (;;) {
    platform::Registers now = run_to_system_call(true);
    const std::optional<uint64_t> result = call.result_in(now);
    if (!result) continue;
    platform::replace_call(now, SYS_getpid);  // one that any seccomp filter allows
    platform::write_registers(tid_, now);
    run_to_system_call(false);
    return *result;
  }
}

uint64_t BorrowedThread::place(const void* bytes, size_t size) {
  write(placed_, bytes, size);
  return std::exchange(placed_, placed_ + round_up(size, alignof(std::max_align_t)));
}

std::string BorrowedThread::read(uint64_t address, size_t size) const {
  std::string bytes(size, '\0');
  read_memory(tid_, address, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

void BorrowedThread::write(uint64_t address, const void* bytes, size_t size) const {
  if (write_memory(tid_, address, {static_cast<const std::byte*>(bytes), size}) != size) {
    throw Error("cannot write to its memory: {}", errno_text());
  }
}

BorrowedThread::~BorrowedThread() {
  try {
    if (memory_ != 0 && thread_.state() != HeldThread::State::kGone) system_call({SYS_munmap, {memory_, kLentBytes}});
  } catch (const Error&) {
    // The lent memory stays mapped. Restoring the registers matters more.
  }
  if (thread_.state() == HeldThread::State::kGone) {
    recovery_frame_->forget();
  } else {
    ptrace(PTRACE_SETOPTIONS, tid_, nullptr, PTRACE_O_TRACESYSGOOD);
    if (!vector_state_.empty()) platform::restore_vector_state(tid_, vector_state_);
    set_signal_mask(tid_, signal_mask_);
    thread_.return_to_program();
    poll_until([&] { return thread_.poll() != HeldThread::State::kStopping; });
  }
  if (must_stop_later_) kill(thread_.pid(), SIGSTOP);
}

}  // namespace heapscope::process
