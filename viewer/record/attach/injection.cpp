#include "record/attach/injection.h"

#include <dlfcn.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <thread>

#include "process/borrowed_thread.h"
#include "process/proc_files.h"
#include "process/ptrace_permission.h"
#include "process/stopped_threads.h"
#include "protocol/attach.h"
#include "record/attach/process_code.h"
#include "record/attach/safe_point.h"
#include "record/launch/child.h"
#include "support/error.h"

namespace heapscope::record {
namespace {

constexpr auto kAttachPatience = std::chrono::seconds(30);

// Puts errno back, which the interrupted code may be about to read.
class KeptErrno {
 public:
  KeptErrno(process::BorrowedThread& thread, const ProcessCode& code)
      : thread_(thread),
        address_(thread.call(code.address_of(ProcessCode::Owner::kLibc, "__errno_location"))),
        value_(thread.read(address_, sizeof(int))) {}
  ~KeptErrno() {
    try {
      thread_.write(address_, value_.data(), value_.size());
    } catch (const Error&) {
      // The process has ended.
    }
  }

 private:
  process::BorrowedThread& thread_;
  uint64_t address_;
  std::string value_;
};

class Injection {
 public:
  Injection(int pid, SearchDepth depth, const std::atomic<bool>& is_cancelled)
      : pid_(pid), depth_(depth), is_cancelled_(is_cancelled) {}

  void run(const protocol::Connection& connection) {
    code_ = std::make_unique<ProcessCode>(pid_);
    if (code_->executable_has_malloc()) throw Error("its executable has a malloc of its own, which cannot be hooked");
    if (!process::may_call_ptrace()) throw Error("{}", process::why_ptrace_is_refused(pid_));
    if (process::read_proc_file(pid_, "status").find("x86_Thread_features:\tshstk") != std::string::npos) {
      throw Error("it has a shadow stack, which allows no call from outside; start it with 'heapscope record'");
    }
    borrow_safe_thread();
    const std::optional<process::Gadgets> gadgets = process::find_gadgets(held_->tid());
    if (!gadgets) throw Error("its C library is not one that heapscope knows");
    thread_.emplace(*held_, *gadgets, [this] { return is_overdue(); }).lend_stack();
    const KeptErrno kept(*thread_, *code_);
    const bool had_library = code_->has(Owner::kTracer);
    if (!had_library) load_library();
    entry_ = code_->address_of(Owner::kTracer, protocol::kAttachFunction);
    const protocol::AttachExchange exchange = {connection};
    exchange_ = thread_->place(&exchange, sizeof exchange);

    if (take_step(protocol::AttachStep::kPrepare) == Result::kAlreadyTraced) throw Error("it is being traced already");
    Result result = Result::kBusy;
    while ((result = try_to_join()) == Result::kBusy)
      pause(
          "there was no moment when all its threads were outside the dynamic loader and heapscope's library; try again "
          "when it is less busy, or use 'heapscope inspect'");
    if (result != Result::kDone) {
      throw Error("it cannot reach the recorder: it may be out of descriptors, or in a sandbox{}",
                  had_library ? "; or it still has the library of another heapscope version, and needs a restart" : "");
    }
    take_step(protocol::AttachStep::kFinish);
  }

 private:
  using Owner = ProcessCode::Owner;
  using Result = protocol::AttachResult;

  bool is_overdue() const { return is_cancelled_ || std::chrono::steady_clock::now() > deadline_; }

  // Each pause is longer, since on a loaded machine a thread that is stopped again at once has not run at all.
  void pause(std::string_view otherwise) {
    if (is_cancelled_) throw Error("it was interrupted");
    if (!process::is_running(pid_)) throw Error("it has ended");
    if (is_overdue()) throw Error("within {} s, {}", kAttachPatience.count(), otherwise);
    std::this_thread::sleep_for(std::chrono::microseconds(100 << std::min(++pauses_, 6)));
  }

  // Returns false if the thread has ended, or is slow to stop.
  bool stop_thread(int tid) {
    using State = process::HeldThread::State;
    held_ = process::HeldThread::seize(pid_, tid);
    if (!held_ && process::has_ended(tid)) return false;
    if (!held_) throw Error("{}", process::why_ptrace_is_refused(pid_));
    // Only a thread that is stuck is given up, so that Ctrl-C cannot cut a step short.
    const auto stuck_from = std::chrono::steady_clock::now() + std::chrono::milliseconds(500);
    process::poll_until([&] {
      return held_->poll() != State::kStopping || (is_overdue() && std::chrono::steady_clock::now() > stuck_from);
    });
    if (held_->is_in_group_stop()) throw Error("it is stopped; continue it first");
    return held_->state() == State::kStopped;
  }

  void borrow_safe_thread() {
    for (;; pause("no thread was outside the allocator, the loader and signal handlers; try again when it is less "
                  "busy, or use 'heapscope inspect'")) {
      for (const int tid : process::threads_of(pid_)) {
        if (stop_thread(tid) && !held_->is_taking_signal() && is_safe_point(code_->stack_of(tid), held_->registers())) {
          deadline_ = std::chrono::steady_clock::now() + kAttachPatience;
          return;
        }
        held_.reset();
      }
    }
  }

  void load_library() {
    const std::string path = library_path();
    const uint64_t placed = thread_->place(path.c_str(), path.size() + 1);
    // Before glibc 2.34, dlopen is in a library that few programs load. libc has its own, which keeps no reason.
    const bool has_dlopen = code_->exports(Owner::kLibc, "dlopen");
    const uint64_t open = code_->address_of(Owner::kLibc, has_dlopen ? "dlopen" : "__libc_dlopen_mode");
    if (thread_->call(open, {placed, RTLD_NOW}) == 0) {
      constexpr size_t kLongestReason = 1024;
      const std::string reason =
          has_dlopen ? thread_->read(thread_->call(code_->address_of(Owner::kLibc, "dlerror")), kLongestReason) : path;
      throw Error("it cannot load {}; install heapscope where its user, and its container, can read it",
                  reason.c_str());
    }
    code_ = std::make_unique<ProcessCode>(pid_);
  }

  Result take_step(protocol::AttachStep step) {
    return static_cast<Result>(thread_->call(entry_, {static_cast<uint64_t>(step), exchange_}));
  }

  Result join(const process::StoppedThreads& others) {
    const Result result = take_step(protocol::AttachStep::kJoin);
    if (result != Result::kDone) return result;
    protocol::AttachExchange exchange;
    std::memcpy(&exchange, thread_->read(exchange_, sizeof exchange).data(), sizeof exchange);
    redirect_allocator_pointers(*held_, others, exchange, depth_);
    return result;
  }

  // A thread that is in the library's code may be about to use what an earlier recording left.
  Result try_to_join() {
    process::StoppedThreads others(
        pid_, [] {}, held_->tid());
    constexpr int kRounds = 8;  // then all run again, as one may be waiting for another
    for (int round = 0; round < kRounds;
         ++round, pause("there was no moment when all its threads were outside heapscope's library; try again when it "
                        "is less busy, or use 'heapscope inspect'")) {
      if (!others.stop_all()) {
        throw Error("{}",
                    errno == ETIMEDOUT ? "one of its threads would not stop" : process::why_ptrace_is_refused(pid_));
      }
      std::vector<int> inside;
      for (const process::HeldThread* other : others.threads()) {
        if (code_->range_of(Owner::kTracer).contains(platform::instruction_pointer(other->registers())))
          inside.push_back(other->tid());
      }
      if (inside.empty()) return join(others);
      for (const int tid : inside) others.let_run(tid);
    }
    return Result::kBusy;
  }

  const int pid_;
  const SearchDepth depth_;
  const std::atomic<bool>& is_cancelled_;
  std::chrono::steady_clock::time_point deadline_ = std::chrono::steady_clock::now() + kAttachPatience;
  std::unique_ptr<ProcessCode> code_;
  std::unique_ptr<process::HeldThread> held_;
  std::optional<process::BorrowedThread> thread_;
  int pauses_ = 0;
  uint64_t entry_ = 0, exchange_ = 0;
};

}  // namespace

void inject_library(int pid, const protocol::Connection& connection, SearchDepth depth,
                    const std::atomic<bool>& is_cancelled) {
  Injection(pid, depth, is_cancelled).run(connection);
}

}  // namespace heapscope::record
