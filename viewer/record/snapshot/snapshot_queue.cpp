#include "record/snapshot/snapshot_queue.h"

#include <algorithm>

#include "process/proc_files.h"
#include "support/error.h"

namespace heapscope::record {

using trace::SnapshotCause;

SnapshotQueue::SnapshotQueue(Recording& recording, TracedProcess& process, std::function<void()> while_waiting)
    : recording_(recording),
      process_(process.handle()),
      id_(process.id()),
      pid_(process.pid()),
      threads_(pid_, std::move(while_waiting)) {}

bool SnapshotQueue::holds_process() const { return std::ranges::any_of(running_, &Running::holds_process); }

void SnapshotQueue::advance(bool has_stops) {
  for (Running& running : running_) {
    std::unique_ptr<process::FrozenCopy>& copy = running.job.capture.copy;
    if (running.job.has_read_memory && copy) dead_copies_.emplace_back(std::move(copy))->kill();
  }
  tend_threads(has_stops);
  // Neither the process nor whoever ordered the snapshot goes on while the program could still find a child.
  if (!bury_copies()) return;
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
  if (const std::shared_ptr<TracedProcess> process = process_.lock()) return start_next(*process);
  for (const SnapshotOrder& order : std::exchange(orders_, {})) conclude(order, "the process has ended");
}

void SnapshotQueue::start_next(TracedProcess& process) {
  if (orders_.empty() || holds_process()) return;
  if (!ends_process(orders_.front().cause)) {
    if (!running_.empty() || (process.exit_status() && orders_.front().when_done)) return;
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
  if (!running_.empty() || !process.heap().is_forked() || process.heap().has_own_blocks()) return false;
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
    if (recording_.catalog.settings.sample_bytes != 0)
      throw Error("a snapshot needs every block; record without --sample");
    const bool at_exit = ends_process(running.order.cause);
    capture_process(recording_, process, threads_, at_exit ? std::nullopt : std::optional(pages_.get()), capture);
    if (running.order.cause == SnapshotCause::kRequest || running.order.when_done) process.add_mark(running.order.name);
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
  if (!ends_process(order.cause) || requester == 0 || threads_.threads().size() == 1) return threads_.release_all();
  threads_.release(requester);
  exiting_thread_ = requester;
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

// Returns false while one is still being freed. One that no thread can reap yet is reaped before any runs again.
bool SnapshotQueue::bury_copies() {
  if (dead_copies_.empty()) return true;
  if (!std::ranges::all_of(dead_copies_, [](const auto& copy) { return copy->has_ended(); })) return false;
  const std::shared_ptr<TracedProcess> process = process_.lock();
  if (process && awaits_thread_to_reap_) return true;
  try {
    std::erase_if(dead_copies_,
                  [&](const auto& copy) { return !process || !process::is_running(pid_) || copy->reap(threads_); });
  } catch (const Error&) {
    dead_copies_.clear();  // the process has ended
  }
  awaits_thread_to_reap_ = !dead_copies_.empty() && threads_.holds_any();
  if (process && dead_copies_.empty() &&
      std::ranges::none_of(running_, [](const Running& each) { return bool(each.job.capture.copy); })) {
    process->rings().header().has_frozen_copy = 0;
  }
  if (!holds_process() && !is_exiting()) threads_.release_all();
  return true;
}

void SnapshotQueue::tend_threads(bool has_stops) {
  if (has_stops && threads_.poll() && !holds_process() && !is_exiting()) {
    if (std::exchange(awaits_thread_to_reap_, false)) bury_copies();
    threads_.release_all();
  }
  // What is left of exit flushes the streams, and may need a lock that one of the other threads holds.
  constexpr trace::Time kShortestExit = 20'000'000;
  if (is_exiting() &&
      (!threads_.holds_any() || (recording_.now() > exiting_since_ + kShortestExit &&
                                 process::task_status(exiting_thread_).value_or(process::TaskStatus{}).is_asleep))) {
    exiting_thread_ = 0;
    threads_.release_all();
  }
}

void SnapshotQueue::reap_regardless() {
  if (dead_copies_.empty()) return;
  for (process::HeldThread* thread : threads_.threads()) thread->interrupt();
  threads_.stop_all();
  awaits_thread_to_reap_ = false;
  process::poll_until([&] { return bury_copies(); });
}

}  // namespace heapscope::record
