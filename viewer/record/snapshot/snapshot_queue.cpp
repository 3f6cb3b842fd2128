#include "record/snapshot/snapshot_queue.h"

#include <algorithm>

#include "process/proc_files.h"
#include "support/error.h"

namespace heapscope::record {

using trace::SnapshotCause;

namespace {

bool may_copy(const SnapshotOrder& order) { return !ends_process(order.cause) && !order.wants_no_copy; }

}  // namespace

SnapshotQueue::SnapshotQueue(Recording& recording, TracedProcess& process, std::function<void()> while_waiting)
    : recording_(recording),
      process_(process.handle()),
      id_(process.id()),
      pid_(process.pid()),
      threads_(pid_, std::move(while_waiting)) {}

bool SnapshotQueue::holds_process() const { return std::ranges::any_of(running_, &Running::holds_process); }

bool SnapshotQueue::has_one_before_exit() const {
  return std::ranges::any_of(orders_, [](const SnapshotOrder& order) { return !ends_process(order.cause); }) ||
         std::ranges::any_of(running_, [](const Running& each) { return !ends_process(each.order.cause); });
}

void SnapshotQueue::advance(bool has_stops) {
  for (Running& running : running_) {
    std::unique_ptr<process::FrozenCopy>& copy = running.job.capture.copy;
    if (copy) copy->kill_if_memory_is_low();
    if (!running.job.has_read_memory || !copy) continue;
    dead_copies_.emplace_back(std::move(copy))->kill();
    has_tried_to_reap_ = false;
  }
  poll_threads(has_stops);
  // Neither the process nor whoever ordered the snapshot goes on while the program could still find a child.
  if (!reap_ended_copies()) return;
  for (Running& running : running_) {
    if (running.holds_process && running.job.has_read_memory && &running == &running_.front()) {
      running.holds_process = false;
      let_go(running.order, running.job.capture.requester);
    }
  }
  for (; !running_.empty() && running_.front().job.outcome && !running_.front().holds_process &&
         !running_.front().job.capture.copy;
       running_.pop_front()) {
    conclude(running_.front().order, *running_.front().job.outcome);
    recording_.calls.wake();  // the next may be able to take a step
  }
  const std::shared_ptr<TracedProcess> process = process_.lock();
  // Those that a thread waits for come first, and an exit's is still to be taken.
  while (!orders_.empty() && (!process || (process->exit_status() && orders_.back().when_done))) {
    const SnapshotOrder order = std::move(orders_.back());
    orders_.pop_back();
    if (order.when_done) order.when_done(fmt::format("no snapshot of process {}: it has ended", pid_));
  }
  if (process) start_next(*process);
}

void SnapshotQueue::start_next(TracedProcess& process) {
  if (orders_.empty() || holds_process()) return;
  if (!ends_process(orders_.front().cause) && !running_.empty()) return;
  if (may_copy(orders_.front())) {
    if (!pages_.valid()) {
      pages_ = std::async([tid = process::running_thread_of(pid_)] { return process::ResidentPages(tid); });
    }
    if (pages_.wait_for(std::chrono::microseconds(200)) == std::future_status::timeout) return recording_.calls.wake();
  }
  SnapshotOrder order = std::move(orders_.front());
  orders_.pop_front();
  if (order.cause == SnapshotCause::kExit && skip_exit_of_idle_child(process)) return let_go(order, 0);
  capture(process, std::move(order));
}

// A forked child that has no live block of its own has nothing to judge, so its snapshot is empty.
bool SnapshotQueue::skip_exit_of_idle_child(TracedProcess& process) {
  if (!running_.empty() || !process.heap().is_forked() || process.heap().has_own_blocks() ||
      recording_.catalog.settings.sample_bytes != 0)
    return false;
  const trace::SnapshotInfo info = {id_, process.request()->name, SnapshotCause::kExit, recording_.now(),
                                    recording_.writer.event_count()};
  recording_.add_snapshot(trace::pack_snapshot({.info = info, .first_edge = {0}}), std::nullopt);
  return true;
}

void SnapshotQueue::capture(TracedProcess& process, SnapshotOrder order) {
  Running& running = running_.emplace_back(std::move(order));
  Capture& capture = running.job.capture;
  capture.info = {id_, running.order.name, running.order.cause};
  try {
    capture_process(recording_, process, threads_, may_copy(running.order) ? std::optional(pages_.get()) : std::nullopt,
                    capture);
    if (ends_generation(running.order.cause)) process.add_mark(running.order.name);
    if (capture.copy) {
      process.rings().header().has_frozen_copy = 1;
      running.holds_process = false;
      let_go(running.order, 0);
      capture.info.pause = recording_.now() - capture.info.time;
    }
    running.job.submit(recording_);
  } catch (const std::exception& error) {
    if (running.order.cause == SnapshotCause::kRequest && !running.order.when_done)
      process.add_mark(running.order.name);
    running.job.has_read_memory = true;
    running.job.outcome = why_snapshot_failed(error);
    recording_.calls.wake();
  }
}

// The other threads of a process that exits would be dead by now, were it not traced. A watchdog must not see the
// pause.
void SnapshotQueue::let_go(const SnapshotOrder& order, int requester) {
  const std::shared_ptr<TracedProcess> process = process_.lock();
  if (process && !order.when_done) process->answer_request();
  if (!ends_process(order.cause) || requester == 0 || threads_.threads().size() == 1) return release_threads();
  reap_copies();
  threads_.release(requester);
  exiting_thread_ = requester;
  was_exit_held_ = process && process->is_held();
  exiting_since_ = recording_.now();
}

void SnapshotQueue::conclude(const SnapshotOrder& order, const std::string& failure) {
  if (!order.when_done) {
    if (!failure.empty()) recording_.catalog.add_note(id_, fmt::format("no snapshot \"{}\": {}", order.name, failure));
    return;
  }
  const std::string told = failure.empty() ? "" : fmt::format("no snapshot of process {}: {}", pid_, failure);
  if (!failure.empty() && !process_.expired() && process::is_running(pid_)) recording_.catalog.add_note(id_, told);
  order.when_done(told);
}

bool SnapshotQueue::is_copy(int pid) const {
  const auto has_pid = [&](const std::unique_ptr<process::FrozenCopy>& copy) { return copy && copy->pid() == pid; };
  return std::ranges::any_of(dead_copies_, has_pid) ||
         std::ranges::any_of(running_, [&](const Running& each) { return has_pid(each.job.capture.copy); });
}

// Returns false while one is still being freed.
bool SnapshotQueue::reap_ended_copies() {
  if (dead_copies_.empty()) return true;
  if (!std::ranges::all_of(dead_copies_, [](const auto& copy) { return copy->has_ended(); })) return false;
  const std::shared_ptr<TracedProcess> process = process_.lock();
  if (!process) dead_copies_.clear();
  if (!process || std::exchange(has_tried_to_reap_, true)) return true;
  reap_copies();
  // One that has ended can send no signal any more, even if it could not be reaped.
  process->rings().header().has_frozen_copy =
      std::ranges::any_of(running_, [](const Running& each) { return bool(each.job.capture.copy); });
  if (!holds_process() && !is_exiting()) threads_.release_all();
  return true;
}

// If every thread is in a call that must not be interrupted, the copy waits for the first that stops.
void SnapshotQueue::reap_copies() {
  try {
    std::erase_if(dead_copies_, [&](const auto& copy) {
      return copy->has_ended() && (copy->reap(threads_) || !threads_.holds_any());
    });
  } catch (const Error&) {
    dead_copies_.clear();  // the process has ended
  }
}

void SnapshotQueue::release_threads() {
  reap_copies();
  threads_.release_all();
}

void SnapshotQueue::poll_threads(bool has_stops) {
  if (has_stops && threads_.poll() && !holds_process() && !is_exiting()) release_threads();
  if (!is_exiting()) return;
  const std::shared_ptr<TracedProcess> process = process_.lock();
  const bool is_held = process && process->is_held();  // until the trace is whole
  if (std::exchange(was_exit_held_, is_held) || is_held) exiting_since_ = recording_.now();
  // What is left of exit flushes the streams, and may need a lock that one of the other threads holds.
  constexpr trace::Time kShortestExit = 20'000'000, kLongestExit = 2'000'000'000;
  const trace::Time spent = recording_.now() - exiting_since_;
  if (!threads_.holds_any() || spent > kLongestExit ||
      (spent > kShortestExit && process::task_status(exiting_thread_).value_or(process::TaskStatus{}).is_asleep)) {
    exiting_thread_ = 0;
    threads_.release_all();
  }
}

void SnapshotQueue::reap_regardless() {
  if (dead_copies_.empty()) return;
  process::poll_until([&] { return reap_ended_copies(); });
  for (process::HeldThread* thread : threads_.threads()) thread->interrupt();
  if (!dead_copies_.empty() && threads_.stop_all()) reap_copies();
}

}  // namespace heapscope::record
