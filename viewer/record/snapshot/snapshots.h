#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <optional>

#include "record/snapshot/snapshot_queue.h"

namespace heapscope::record {

// The snapshots of all processes of a recording.
class Snapshots {
 public:
  // `while_waiting` reads the rings.
  Snapshots(Recording& recording, std::function<void()> while_waiting)
      : recording_(recording), while_waiting_(std::move(while_waiting)) {}

  void order(TracedProcess& process, SnapshotOrder order);

  // Called at each poll of the rings.
  void advance();
  bool is_idle() const;
  bool has_one_before_exit() const;  // that is ordered or under way

  // How soon it has to be called again, since ptrace does not wake the recorder.
  std::optional<std::chrono::microseconds> longest_wait() const;

  bool is_frozen_copy(int pid) const;

  // Once it is idle: lets go of every thread that is still held, but for those of a process that is exiting.
  void let_go();
  void await_exits();  // and lets go of those

 private:
  Recording& recording_;
  std::function<void()> while_waiting_;
  std::map<trace::ProcessId, SnapshotQueue> queues_;
};

}  // namespace heapscope::record
