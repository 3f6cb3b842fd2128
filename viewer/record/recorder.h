#pragma once

#include <atomic>
#include <functional>
#include <string>
#include <vector>

#include "record/control/requests.h"
#include "record/core/listener.h"
#include "record/core/process_tree.h"
#include "record/recording/options.h"
#include "record/recording/recording.h"
#include "support/waiting.h"

namespace heapscope::record {

// Records a process tree into one trace.
class Recorder {
 public:
  Recorder(Descriptor trace, Endpoint endpoint, const Options& options);
  ~Recorder() { recording_.workers.stop(); }  // they may be using what the other members hold

  // Returns when the first process and all its descendants have ended, or after `request_stop`.
  // `outlived` is called with their pids if descendants run on for a while after the first, and again after each such
  // while for as long as it returns true.
  void run(int first_pid, const std::function<bool(const std::vector<int>&)>& outlived);

  // Before `run`. Marks and snapshots that are asked of this pid are made of the first process.
  void answer_for(int pid) { requests_.answer_for(pid); }

  // Before `run`. The last process waits in its exit until the trace is complete, since a container or a service
  // manager kills the recorder the moment that process has ended.
  void hold_last_exit() { holds_last_exit_ = true; }

  // From `outlived`. Makes the file hold all that has been recorded.
  void flush();

  // From any thread. The processes run on, untraced.
  void request_stop();
  bool first_process_has_ended() const { return first_has_ended_; }

  // From any thread, before `finish`. For the first process, whose status no traced process learns.
  void set_wait_status(int pid, int wait_status) { listener_.report_end(pid, wait_status); }

  // Completes the trace. Returns why it could not be written whole, or nothing.
  std::string finish();

  const trace::Catalog& catalog() const { return recording_.catalog; }
  std::string trace_path();  // by now, since the user may have moved it

 private:
  size_t drain_all();
  size_t poll();
  void rest(uint32_t doorbell_rings, size_t words);
  void take_request(TracedProcess& process);
  bool is_last_to_exit(const TracedProcess& process) const;
  void flush_if_due();
  void do_housekeeping(trace::Time now);

  Recording recording_;
  Listener listener_;
  ProcessTree tree_;
  Snapshots snapshots_;
  OutsideRequests requests_;
  const bool snapshot_at_exit_, snapshot_at_detach_;
  bool holds_last_exit_ = false;
  std::atomic<bool> stop_requested_ = false;
  std::atomic<bool> first_has_ended_ = false;
  trace::Time last_poll_ = 0;
  bool takes_requests_ = true;  // a thread that asks later goes on when it finds the recording ended
  int idle_polls_ = 0;
  std::optional<Waiting> waiting_;  // for the last snapshot
  bool was_idle_ = true;
  trace::Time next_resident_sample_ = 0, next_flush_ = 0, next_housekeeping_ = 0, next_naming_ = 0;
};

}  // namespace heapscope::record
