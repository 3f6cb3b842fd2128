#include "record/recording/workers.h"

#include <malloc.h>

#include <algorithm>
#include <system_error>

namespace heapscope::record {

Workers::Workers(const Workspace::Source& source) : source_(source) {
  const std::lock_guard lock(mutex_);
  workers_[0].thread = std::thread([this] { work(0); });
}

void Workers::stop() {
  source_.calls.close();
  {
    const std::lock_guard lock(mutex_);
    is_stopping_ = true;
  }
  changed_.notify_all();
  for (Worker& worker : workers_) {
    if (worker.thread.joinable()) worker.thread.join();
  }
  waiting_.clear();
  aside_ = {};
}

void Workers::submit(Job job) {
  const std::lock_guard lock(mutex_);
  waiting_.push_back(std::move(job));
  start_second_if_needed_locked();
  changed_.notify_all();
}

bool Workers::start_aside(std::function<void()> work) {
  if (aside_.valid() && aside_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return false;
  try {
    aside_ = std::async(std::launch::async, std::move(work));
    return true;
  } catch (const std::system_error&) {
    return false;
  }
}

size_t Workers::jobs_holding_up_processes() const {
  const std::lock_guard lock(mutex_);
  return std::ranges::count_if(waiting_, &Job::holds_up_process);
}

bool Workers::is_idle() const {
  const std::lock_guard lock(mutex_);
  return waiting_.empty() && !workers_[0].job && !workers_[1].job &&
         (!aside_.valid() || aside_.wait_for(std::chrono::seconds(0)) == std::future_status::ready);
}

std::deque<Workers::Job>::iterator Workers::next_job_locked(size_t index) {
  const std::optional<Job>& others = workers_[1 - index].job;
  if (index == 1 && !(others && others->is_long)) return waiting_.end();
  for (auto job = waiting_.begin(); job != waiting_.end(); ++job) {
    const auto is_of_same_process = [&](const Job& other) { return other.process == job->process; };
    const bool must_wait =
        (others && is_of_same_process(*others)) || std::any_of(waiting_.begin(), job, is_of_same_process);
    if (!must_wait && (index == 0 || (job->holds_up_process && !job->is_long))) return job;
  }
  return waiting_.end();
}

void Workers::start_second_if_needed_locked() {
  if (is_stopping_ || workers_[1].thread.joinable() || next_job_locked(1) == waiting_.end()) return;
  try {
    workers_[1].thread = std::thread([this] { work(1); });
  } catch (const std::system_error&) {
    // The first worker will do the job in time.
  }
}

void Workers::work(size_t index) {
  Workspace workspace(source_, index == 0 ? Workspace::Files::kShared : Workspace::Files::kReopened);
  std::optional<Job>& job = workers_[index].job;
  std::unique_lock lock(mutex_);
  for (;;) {
    changed_.wait(lock, [&] { return is_stopping_ || next_job_locked(index) != waiting_.end(); });
    if (is_stopping_) return;
    const auto next = next_job_locked(index);
    job = std::move(*next);
    waiting_.erase(next);
    start_second_if_needed_locked();
    changed_.notify_all();
    lock.unlock();
    try {
      job->run(workspace);
    } catch (const std::exception&) {
      workspace.forget_readers();  // each job reports its own failure
    }
    if (job->gives_memory_back) malloc_trim(0);
    lock.lock();
    job.reset();
    changed_.notify_all();
    source_.calls.wake();
  }
}

}  // namespace heapscope::record
