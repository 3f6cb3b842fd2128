#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "record/core/listener.h"
#include "record/core/memory_watch.h"
#include "record/core/traced_process.h"
#include "record/recording/recording.h"

namespace heapscope::record {

// Which processes there are, who started whom, and how each ended. Those that never joined are entered as untraced.
class ProcessTree : private TracedProcess::Relatives {
 public:
  ProcessTree(Recording& recording, Listener& listener, const Thresholds& thresholds);

  void handle(Notice notice);

  void forget_the_ended();  // those that the catalog has let go of

  // Ends the recording of those that still run.
  void detach_all();

  // Lets the process end that was held in its exit, and that `detach_all` has left waiting.
  void release_exit();

  const std::vector<std::unique_ptr<TracedProcess>>& running() const { return running_; }
  TracedProcess* find(int pid) const;
  MemoryWatch& memory_watch() { return memory_watch_; }

 private:
  struct PendingFork {
    Inheritance inheritance;
    trace::ProcessId parent;
    int child = 0;
  };
  // By the parent's serial and its number for the fork.
  using PendingForks = std::map<std::pair<uint32_t, uint64_t>, PendingFork>;
  struct PendingExec {
    std::string program;
    trace::ProcessId sender;
  };

  void fork_begins(TracedProcess& parent, uint64_t fork_number, Inheritance inheritance) override;
  void fork_failed(TracedProcess& parent, uint64_t fork_number) override;
  void forked(TracedProcess& parent, uint64_t fork_number, int child) override;
  void exec_begins(TracedProcess& sender, int pid, std::string program) override;
  void exec_failed(int pid) override { execs_.erase(pid); }
  void reaped(int pid, int wait_status) override;

  void arrive(int pid, Arrival arrival);
  void end(int pid, std::optional<int> wait_status);
  void retire(TracedProcess& process, trace::Ending ending, std::optional<int> wait_status = std::nullopt);
  void add_untraced(int pid, trace::ProcessId parent, std::string program, std::string reason);
  void catch_up_with(TracedProcess& parent, uint32_t sequence);
  trace::ProcessId latest_with(int pid) const;
  PendingForks::iterator pending_fork_of(int child);

  Recording& recording_;
  Listener& listener_;
  MemoryWatch memory_watch_;
  std::vector<std::unique_ptr<TracedProcess>> running_;
  absl::flat_hash_map<int, trace::ProcessId> latest_;  // by pid
  std::unique_ptr<TracedProcess> held_;
  PendingForks forks_;
  absl::flat_hash_map<int, PendingExec> execs_;        // by pid
  absl::flat_hash_map<int, int> early_wait_statuses_;  // of processes whose own end is not yet handled
};

}  // namespace heapscope::record
