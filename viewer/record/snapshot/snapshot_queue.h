#pragma once

#include <deque>
#include <functional>
#include <future>
#include <list>
#include <memory>
#include <string>
#include <vector>

#include "record/snapshot/inspection_job.h"

namespace heapscope::record {

struct SnapshotOrder {
  std::string name;
  trace::SnapshotCause cause;
  // For a snapshot that no thread of the process waits for. It gets the reason for a failure, or an empty text once the
  // snapshot is in the trace.
  std::function<void(const std::string& failure)> when_done;
  bool wants_no_copy = false;  // the process stops at once, and for the whole inspection
};

// The snapshots of one process, on the recorder's thread. Only a capture waits for anything, and it reads the rings
// meanwhile. The rest is done in steps, so that it may outlast the process:
//
//   ordered -> resident pages read -> captured -> memory read -> copy ended and reaped -> in the trace
//                                        |            '-- without a copy, the process goes on here
//                                        '-- with a copy, the process goes on here
//
// A process has one copy at most, so an order waits for the last one's end. Only an exit is captured at once.
class SnapshotQueue {
 public:
  SnapshotQueue(Recording& recording, TracedProcess& process, std::function<void()> while_waiting);

  // An order that a thread waits for comes first.
  void add(SnapshotOrder order) { orders_.insert(order.when_done ? orders_.end() : orders_.begin(), std::move(order)); }

  // `has_stops` is process::may_have_stops().
  void advance(bool has_stops);

  bool is_idle() const { return orders_.empty() && running_.empty(); }
  bool has_one_before_exit() const;  // that is ordered or under way
  bool awaits_threads() const {
    return (threads_.holds_any() && !holds_process()) || (!dead_copies_.empty() && !has_tried_to_reap_);
  }
  bool is_exiting() const { return exiting_thread_ != 0; }
  bool is_finished() const { return is_idle() && process_.expired() && dead_copies_.empty(); }

  bool is_copy(int pid) const;  // a frozen one of this process

  // Before the process runs on without us.
  void reap_regardless();

 private:
  struct Running {
    explicit Running(SnapshotOrder order) : order(std::move(order)) {}

    SnapshotOrder order;
    InspectionJob job;
    bool holds_process = true;
  };

  bool holds_process() const;
  void start_next(TracedProcess& process);
  bool skip_exit_of_idle_child(TracedProcess& process);
  void capture(TracedProcess& process, SnapshotOrder order);
  void let_go(const SnapshotOrder& order, int requester);
  void conclude(const SnapshotOrder& order, const std::string& failure);
  bool reap_ended_copies();
  void reap_copies();
  void release_threads();
  void poll_threads(bool has_stops);

  Recording& recording_;
  const std::weak_ptr<TracedProcess> process_;
  const trace::ProcessId id_;
  const int pid_;
  process::StoppedThreads threads_;

  std::deque<SnapshotOrder> orders_;
  std::future<process::ResidentPages> pages_;  // for the next order
  std::list<Running> running_;
  std::vector<std::unique_ptr<process::FrozenCopy>> dead_copies_;  // killed, and not yet reaped
  bool has_tried_to_reap_ = false;                                 // those, since the last one ended

  int exiting_thread_ = 0;  // that alone runs on after the snapshot at exit
  trace::Time exiting_since_ = 0;
  bool was_exit_held_ = false;
};

}  // namespace heapscope::record
