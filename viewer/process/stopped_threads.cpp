#include "process/stopped_threads.h"

#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <cstring>
#include <thread>

#include "platform/x86_64/registers.h"
#include "process/interrupted_call.h"
#include "process/proc_files.h"

namespace heapscope::process {
namespace {

constexpr auto kLongestStop = std::chrono::seconds(10);

}  // namespace

StoppedThreads::StoppedThreads(int pid, std::function<void()> while_waiting, int spared)
    : pid_(pid), spared_(spared), while_waiting_(std::move(while_waiting)) {}

StoppedThreads::~StoppedThreads() {
  while_waiting_ = [] {};
  await_stops();
  for (auto& [tid, thread] : threads_) {
    if (ptrace(PTRACE_DETACH, tid, nullptr, thread.signal) == 0) continue;
    // It was killed while it stood still, and its process cannot be reaped before we have reaped it.
    while (thread.is_stopped && collect(tid, thread) == Outcome::kRunning) std::this_thread::yield();
  }
}

StoppedThreads::Outcome StoppedThreads::collect(int tid, Held& thread) const {
  siginfo_t info = {};
  // The end of the first thread is the end of the process, whose status is its parent's to collect.
  const bool is_our_child = tid == pid_ && task_status(tid).value_or(TaskStatus{}).parent == getpid();
  if (waitid(P_PID, tid, &info, WSTOPPED | WNOHANG | __WALL | (is_our_child ? 0 : WEXITED)) != 0) return Outcome::kGone;
  if (info.si_pid == 0) return tid == pid_ && has_ended(tid) ? Outcome::kGone : Outcome::kRunning;
  if (info.si_code != CLD_TRAPPED) return Outcome::kGone;
  if (ptrace(PTRACE_GETREGS, tid, nullptr, &thread.registers) != 0) return Outcome::kRunning;
  const bool is_our_stop = info.si_status >> 8 == PTRACE_EVENT_STOP;
  thread.signal = is_our_stop ? 0 : info.si_status;
  thread.is_stopped = true;
  resume_interrupted_call(pid_, tid, thread.registers);
  return Outcome::kStopped;
}

bool StoppedThreads::await_stops() {
  for (const auto& [tid, thread] : threads_) {
    if (!thread.is_stopped) ptrace(PTRACE_INTERRUPT, tid, nullptr, nullptr);
  }
  const auto deadline = std::chrono::steady_clock::now() + kLongestStop;
  for (;;) {
    bool all_stopped = true;
    for (auto entry = threads_.begin(); entry != threads_.end();) {
      const Outcome outcome = entry->second.is_stopped ? Outcome::kStopped : collect(entry->first, entry->second);
      all_stopped &= outcome != Outcome::kRunning;
      entry = outcome == Outcome::kGone ? threads_.erase(entry) : std::next(entry);
    }
    if (all_stopped) return true;
    if (std::chrono::steady_clock::now() > deadline) return errno = ETIMEDOUT, false;
    while_waiting_();
    std::this_thread::sleep_for(std::chrono::microseconds(20));
  }
}

bool StoppedThreads::stop_all() {
  for (bool found_more = true; found_more;) {  // a thread may start another before it stops
    if (!await_stops()) return false;
    found_more = false;
    for (const int tid : threads_of(pid_)) {
      if (threads_.contains(tid) || tid == spared_) continue;
      if (ptrace(PTRACE_SEIZE, tid, nullptr, nullptr) == 0) {
        threads_[tid] = {};
        found_more = true;
      } else if (const int error = errno; !has_ended(tid)) {
        return errno = error, false;
      }
    }
  }
  return true;
}

void StoppedThreads::let_run(int tid) {
  Held& thread = threads_.at(tid);
  ptrace(PTRACE_CONT, tid, nullptr, thread.signal);
  thread = {};
}

std::vector<int> StoppedThreads::executing(Range code) const {
  std::vector<int> tids;
  for (const auto& [tid, thread] : threads_) {
    if (code.contains(thread.registers.rip)) tids.push_back(tid);
  }
  return tids;
}

std::vector<StoppedThread> StoppedThreads::describe() const {
  std::vector<StoppedThread> described;
  for (const auto& [tid, thread] : threads_) {
    const protocol::FrameRegisters frame = platform::frame_registers(thread.registers);
    described.push_back({tid, "", thread.registers.rsp - platform::kRedZone, thread.registers.fs_base,
                         platform::register_words(frame, platform::vector_state_of(tid)), frame});
  }
  return described;
}

}  // namespace heapscope::process
