#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>
#include <vector>

#include "record/control/server.h"
#include "record/core/process_tree.h"
#include "record/recording/recording.h"
#include "record/snapshot/snapshots.h"

namespace heapscope::record {

// The marks and snapshots that no thread of the program asks for: from outside, on a timer or at a threshold.
class OutsideRequests {
 public:
  // `interval` is 0 for no timer.
  OutsideRequests(Recording& recording, ProcessTree& tree, Snapshots& snapshots, trace::Time interval)
      : recording_(recording), tree_(tree), snapshots_(snapshots), interval_(interval) {}

  // The recorder's own pid stands for the first process. So does that of `record`, which a shell's $! gives.
  void begin(int first_pid);
  void answer_for(int stand_in_pid) { server_.open(stand_in_pid_ = stand_in_pid); }
  void notice(const Notice& notice);

  void serve(trace::Time now);
  void order_last_snapshots();  // of the processes that will run on untraced

 private:
  void grant(const std::shared_ptr<ControlRequest>& request);
  void answer_when_written(const std::shared_ptr<ControlRequest>& request);
  void order_timed_snapshots(trace::Time now);
  void watch_memory(trace::Time now);
  void warn_once(const std::string& failure, const TracedProcess& process);
  std::string numbered_name(const TracedProcess& process, std::string_view kind);

  Recording& recording_;
  ProcessTree& tree_;
  Snapshots& snapshots_;
  const trace::Time interval_;
  ControlServer server_;
  int first_pid_ = 0, stand_in_pid_ = 0;
  bool has_warned_ = false;  // of a snapshot that failed; the trace has a note for each cause
  bool holds_memory_for_snapshot_ = false;
  trace::Time next_poll_ = 0;
  absl::flat_hash_map<int, trace::Time> next_timed_;                                  // by pid
  absl::flat_hash_map<int, absl::flat_hash_map<std::string_view, int>> names_given_;  // by pid, then by kind
};

}  // namespace heapscope::record
