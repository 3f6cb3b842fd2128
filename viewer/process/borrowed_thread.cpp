#include "process/borrowed_thread.h"

#include <elf.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include <chrono>
#include <csignal>
#include <cstring>

#include "platform/x86_64/signal_frame.h"
#include "process/interrupted_call.h"
#include "process/proc_files.h"
#include "process/ptrace_permission.h"
#include "support/error.h"
#include "support/range_set.h"

namespace heapscope::process {
namespace {

// The stack, then the way back, then what is placed.
constexpr uint64_t kLentStackBytes = 512 << 10, kLentFrameBytes = 32 << 10, kLentBytes = 576 << 10;
constexpr uint64_t kSystemCallLength = 2;

// Blocking a signal that a fault then raises would reset the program's handler.
constexpr uint64_t kAllButFaults = [] {
  uint64_t mask = UINT64_MAX;
  for (const int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS}) mask &= ~(uint64_t{1} << (fault - 1));
  return mask;
}();

void await_child_signal() {
  sigset_t child;
  sigemptyset(&child);
  sigaddset(&child, SIGCHLD);
  const timespec longest = {0, 2'000'000};
  sigtimedwait(&child, nullptr, &longest);
}

}  // namespace

BorrowedThread::BorrowedThread(int pid, int tid, std::function<bool()> gives_up)
    : pid_(pid), tid_(tid), gives_up_(std::move(gives_up)) {}

std::unique_ptr<BorrowedThread> BorrowedThread::stop(int pid, int tid, std::function<bool()> gives_up) {
  if (ptrace(PTRACE_SEIZE, tid, nullptr, PTRACE_O_TRACESYSGOOD) != 0) {
    if (has_ended(tid)) return nullptr;
    throw Error("{}", why_ptrace_is_refused(pid));
  }
  std::unique_ptr<BorrowedThread> thread(new BorrowedThread(pid, tid, std::move(gives_up)));
  ptrace(PTRACE_INTERRUPT, tid, nullptr, nullptr);
  const Stop stop = thread->await_stop(true);
  if (ptrace(PTRACE_GETREGS, tid, nullptr, &thread->registers_) != 0) return nullptr;
  if (stop == Stop::kSignal) thread->signal_ = thread->last_signal_;
  resume_interrupted_call(pid, tid, thread->registers_);
  if (stop == Stop::kInterrupt && thread->last_signal_ != SIGTRAP) throw Error("it is stopped; continue it first");
  return thread;
}

BorrowedThread::Stop BorrowedThread::await_stop(bool can_give_up) {
  // Only a thread that is stuck is given up, so that Ctrl-C cannot cut a step short.
  const auto stuck_from = std::chrono::steady_clock::now() + std::chrono::milliseconds(500);
  for (;; await_child_signal()) {
    int status = 0;
    const int changed = waitpid(tid_, &status, WNOHANG | __WALL);
    if (changed < 0 || (changed > 0 && !WIFSTOPPED(status))) return Stop::kGone;
    if (changed > 0) {
      last_signal_ = WSTOPSIG(status);
      if (status >> 16 == PTRACE_EVENT_STOP) return Stop::kInterrupt;
      return last_signal_ == (SIGTRAP | 0x80) ? Stop::kSystemCall : Stop::kSignal;
    }
    if (tid_ == pid_ && has_ended(tid_)) return Stop::kGone;  // the first thread's end is told only with the last's
    if (can_give_up && std::chrono::steady_clock::now() > stuck_from && gives_up_()) return Stop::kTimeout;
  }
}

// Returns at the next entry to a system call, or exit from one.
user_regs_struct BorrowedThread::run_to_system_call(bool can_give_up) {
  for (int signal = 0;;) {
    ptrace(PTRACE_SYSCALL, tid_, nullptr, std::exchange(signal, 0));
    const Stop stop = await_stop(can_give_up);
    user_regs_struct now = {};
    if (stop == Stop::kTimeout) {
      is_abandoned_ = true;
      throw Error("thread {} is still waiting for a lock of the program's; it will go on by itself", tid_);
    }
    if (stop == Stop::kGone || ptrace(PTRACE_GETREGS, tid_, nullptr, &now) != 0) throw Error("it has ended");
    if (stop == Stop::kSystemCall) return now;
    if (stop != Stop::kSignal) continue;
    siginfo_t info = {};
    ptrace(PTRACE_GETSIGINFO, tid_, nullptr, &info);
    if (last_signal_ == SIGSTOP) {
      must_stop_later_ = true;
    } else if (info.si_code > 0) {
      throw Error("loading the library raised SIG{} at {:#x}, which was kept from the program",
                  sigabbrev_np(last_signal_), now.rip);
    } else {
      signal = last_signal_;  // someone sent it
    }
  }
}

void BorrowedThread::jump(uint64_t code, user_regs_struct registers) const {
  constexpr uint64_t kDirectionFlag = 0x400;
  registers.rip = code;
  registers.orig_rax = -1;  // or the kernel would repeat the interrupted call here
  registers.eflags &= ~kDirectionFlag;
  ptrace(PTRACE_SETREGS, tid_, nullptr, &registers);
}

int64_t BorrowedThread::system_call(long number, std::initializer_list<uint64_t> arguments) {
  user_regs_struct with = registers_;
  unsigned long long* const slots[] = {&with.rdi, &with.rsi, &with.rdx, &with.r10, &with.r8, &with.r9};
  for (size_t i = 0; i < arguments.size(); ++i) *slots[i] = arguments.begin()[i];
  with.rax = number;
  jump(gadgets_.system_call, with);
  run_to_system_call(false);
  return static_cast<int64_t>(run_to_system_call(false).rax);
}

void BorrowedThread::take_over(const Gadgets& gadgets) {
  gadgets_ = gadgets;
  vector_state_.resize(kLentFrameBytes / 2);
  iovec state = {vector_state_.data(), vector_state_.size()};
  if (ptrace(PTRACE_GETREGSET, tid_, NT_X86_XSTATE, &state) != 0 ||
      ptrace(PTRACE_GETSIGMASK, tid_, sizeof signal_mask_, &signal_mask_) != 0) {
    throw Error("cannot save the registers of thread {}: {}", tid_, errno_text());
  }
  vector_state_.resize(state.iov_len);
  is_taken_over_ = true;
  ptrace(PTRACE_SETSIGMASK, tid_, sizeof kAllButFaults, &kAllButFaults);

  const int64_t memory =
      system_call(SYS_mmap, {0, kLentBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, UINT64_MAX, 0});
  if (memory < 0) throw Error("it cannot map memory: {}", std::strerror(static_cast<int>(-memory)));
  memory_ = memory;
  frame_ = memory_ + kLentStackBytes;
  placed_ = frame_ + kLentFrameBytes;
  const std::vector<std::byte> frame =
      platform::signal_frame(frame_, gadgets.signal_return, registers_, vector_state_, signal_mask_);
  write(frame_, frame.data(), frame.size());
}

// The function returns to a system call, where its result can be read without raising any signal. Should we be gone
// by then, the thread goes on into rt_sigreturn, which restores all its state.
uint64_t BorrowedThread::call(uint64_t function, std::initializer_list<uint64_t> arguments) {
  user_regs_struct with = registers_;
  unsigned long long* const slots[] = {&with.rdi, &with.rsi};
  for (size_t i = 0; i < arguments.size(); ++i) *slots[i] = arguments.begin()[i];
  with.rax = 0;
  with.rsp = frame_ - sizeof(uint64_t);
  write(with.rsp, &gadgets_.system_call, sizeof gadgets_.system_call);
  jump(function, with);
  do with = run_to_system_call(true);
  while (with.rsp != frame_ || with.rip != gadgets_.system_call + kSystemCallLength);
  const uint64_t result = std::exchange(with.orig_rax, SYS_getpid);  // one that any seccomp filter allows
  ptrace(PTRACE_SETREGS, tid_, nullptr, &with);
  run_to_system_call(false);
  return result;
}

uint64_t BorrowedThread::place(const void* bytes, size_t size) {
  write(placed_, bytes, size);
  return std::exchange(placed_, placed_ + round_up(size, alignof(std::max_align_t)));
}

std::string BorrowedThread::read(uint64_t address, size_t size) const {
  std::string bytes(size, '\0');
  const iovec local = {bytes.data(), size}, remote = {reinterpret_cast<void*>(address), size};
  process_vm_readv(tid_, &local, 1, &remote, 1, 0);
  return bytes;
}

void BorrowedThread::write(uint64_t address, const void* bytes, size_t size) const {
  const iovec local = {const_cast<void*>(bytes), size}, remote = {reinterpret_cast<void*>(address), size};
  if (process_vm_writev(tid_, &local, 1, &remote, 1, 0) != static_cast<ssize_t>(size)) {
    throw Error("cannot write to its memory: {}", errno_text());
  }
}

// The registers are restored in the kind of stop that they came from, where the kernel repeats an interrupted call.
void BorrowedThread::give_back() {
  try {
    if (memory_ != 0) system_call(SYS_munmap, {memory_, kLentBytes});
  } catch (const Error&) {
    // The memory stays; the registers matter more.
  }
  ptrace(PTRACE_SETREGS, tid_, nullptr, &registers_);
  ptrace(PTRACE_INTERRUPT, tid_, nullptr, nullptr);
  if (ptrace(PTRACE_CONT, tid_, nullptr, nullptr) != 0) return;
  if (await_stop(false) == Stop::kSignal) signal_ = last_signal_;
  iovec state = {vector_state_.data(), vector_state_.size()};
  ptrace(PTRACE_SETREGS, tid_, nullptr, &registers_);
  ptrace(PTRACE_SETREGSET, tid_, NT_X86_XSTATE, &state);
  ptrace(PTRACE_SETSIGMASK, tid_, sizeof signal_mask_, &signal_mask_);
}

// A thread that does not stand still cannot be detached. The kernel does that when the thread that holds it ends.
BorrowedThread::~BorrowedThread() {
  if (is_taken_over_ && !is_abandoned_) give_back();
  ptrace(PTRACE_DETACH, tid_, nullptr, signal_);
  if (must_stop_later_) kill(pid_, SIGSTOP);
}

}  // namespace heapscope::process
