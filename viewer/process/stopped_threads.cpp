#include "process/stopped_threads.h"

#include <algorithm>
#include <chrono>

#include "process/proc_files.h"
#include "process/ptrace_permission.h"

namespace heapscope::process {
namespace {

using State = HeldThread::State;

constexpr auto kLongestStop = std::chrono::seconds(10);

}  // namespace

StoppedThreads::StoppedThreads(int pid, std::function<void()> while_waiting, int spared)
    : pid_(pid), spared_(spared), while_waiting_(std::move(while_waiting)) {}

StoppedThreads::~StoppedThreads() {
  while_waiting_ = [] {};
  for (const auto& [tid, thread] : threads_) thread->interrupt();
  // The first thread comes last, since its end can be collected only after the others'.
  for (size_t before = 0; before != threads_.size() && await_stops();) {
    before = threads_.size();
    for (const auto& [tid, thread] : threads_) {
      if (thread->state() == State::kStopped) thread->detach();
    }
  }
  poll();
}

bool StoppedThreads::await_stops() {
  const auto deadline = std::chrono::steady_clock::now() + kLongestStop;
  bool all_stopped = false;
  poll_until([&] {
    std::erase_if(threads_, [](const auto& entry) {
      return (entry.second->state() == State::kStopped ? State::kStopped : entry.second->poll()) == State::kGone;
    });
    all_stopped =
        std::ranges::none_of(threads_, [](const auto& entry) { return entry.second->state() == State::kStopping; });
    if (!all_stopped) while_waiting_();
    return all_stopped || std::chrono::steady_clock::now() > deadline;
  });
  if (!all_stopped) errno = ETIMEDOUT;
  return all_stopped;
}

bool StoppedThreads::stop_all() {
  if (!may_call_ptrace()) return errno = EPERM, false;
  for (const auto& [tid, thread] : threads_) {
    if (thread->state() == State::kRunning) thread->interrupt();
  }
  for (bool found_more = true; found_more;) {  // a thread may start another before it stops
    if (!await_stops()) return false;
    found_more = false;
    for (const int tid : threads_of(pid_)) {
      if (threads_.contains(tid) || tid == spared_) continue;
      if (std::unique_ptr<HeldThread> thread = HeldThread::seize(pid_, tid)) {
        threads_[tid] = std::move(thread);
        found_more = true;
      } else if (const int error = errno; !has_ended(tid)) {
        return errno = error, false;
      }
    }
  }
  return true;
}

HeldThread* StoppedThreads::thread_to_borrow() {
  const auto stopped = [&]() -> HeldThread* {
    for (const auto& [tid, thread] : threads_) {
      if (thread->state() == State::kStopped && !thread->is_taking_signal()) return thread.get();
    }
    return nullptr;
  };
  if (stopped() != nullptr) return stopped();
  for (const int tid : threads_of(pid_)) {
    if (const auto held = threads_.find(tid); held != threads_.end()) {
      if (!held->second->can_be_interrupted()) continue;
      held->second->interrupt();
    } else if (std::unique_ptr<HeldThread> thread = HeldThread::seize(pid_, tid)) {
      threads_[tid] = std::move(thread);
    }
    if (!await_stops() || stopped() != nullptr) break;
  }
  return stopped();
}

bool StoppedThreads::resume_call(HeldThread& thread) { return thread.has_call() && thread.resume_call(gadgets()); }

void StoppedThreads::let_run(int tid) {
  HeldThread& thread = *threads_.at(tid);
  if (thread.state() == State::kStopped && !resume_call(thread)) thread.let_run();
}

void StoppedThreads::release(int tid) {
  const auto held = threads_.find(tid);
  if (held == threads_.end()) return;
  HeldThread& thread = *held->second;
  if (thread.state() == State::kRunning) thread.interrupt();  // only one that is stopped can be let go
  if (thread.state() == State::kStopped && !resume_call(thread)) thread.detach();
  if (thread.state() == State::kGone) threads_.erase(held);
}

void StoppedThreads::release_all() {
  for (const HeldThread* thread : threads()) release(thread->tid());
}

bool StoppedThreads::poll() {
  std::erase_if(threads_, [](const auto& entry) { return entry.second->poll() == State::kGone; });
  return std::ranges::any_of(threads_, [](const auto& entry) { return entry.second->state() == State::kStopped; });
}

std::vector<HeldThread*> StoppedThreads::threads() const {
  std::vector<HeldThread*> threads;
  threads.reserve(threads_.size());
  for (const auto& [tid, thread] : threads_) {
    if (thread->state() != State::kEnded) threads.push_back(thread.get());
  }
  return threads;
}

const std::optional<Gadgets>& StoppedThreads::gadgets() {
  if (!gadgets_) gadgets_ = find_gadgets(running_thread_of(pid_));
  return gadgets_;
}

}  // namespace heapscope::process
