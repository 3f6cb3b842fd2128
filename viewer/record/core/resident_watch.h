#pragma once

#include <cstdint>
#include <future>
#include <map>
#include <optional>
#include <utility>

#include "protocol/events.h"
#include "snapshot/accountant.h"
#include "trace/model/resident_account.h"
#include "trace/model/snapshot.h"

namespace heapscope::record {

class Recording;
class TracedProcess;

// What an account needs of the process itself.
struct ResidentReading {
  std::future<process::ResidentPages> pages;
  snapshot::MemoryLayout layout;
};

// Makes the accounts of one process's resident memory.
class ResidentWatch {
 public:
  ResidentWatch(Recording& recording, TracedProcess& process) : recording_(recording), process_(process) {}

  void count_call(const protocol::MemoryCall& call, trace::StackId stack);
  void note_size(uint64_t resident_bytes) { resident_bytes_ = resident_bytes; }

  // Many programs free their memory before they end, and a killed one gives no snapshot. So a process that has grown is
  // accounted for as it runs, without a pause, and seldom enough to take little of the recorder's time.
  void account_if_grown(trace::Time now);

  // Gives nothing at the exit of a small child, of which there may be thousands.
  std::optional<ResidentReading> read_while_stopped(trace::SnapshotCause cause);
  // Afterwards, before any further event is applied.
  void account_for(const trace::SnapshotInfo& snapshot, ResidentReading reading);

  // For a sampled process, which has no snapshots.
  void account_now(const std::string& name);

 private:
  snapshot::MemoryLayout layout() const;
  std::optional<trace::ResidentAccount> account(const std::string& name, trace::Time time,
                                                process::ResidentPages& pages, const snapshot::MemoryLayout& known);
  std::optional<trace::ResidentAccount> account_while_running(const std::string& name);

  Recording& recording_;
  TracedProcess& process_;
  std::map<std::pair<trace::MemoryCall, trace::StackId>, trace::MemoryCalls> calls_;
  uint64_t resident_bytes_ = 0, largest_accounted_ = 0;
  trace::Time next_account_ = 0;
};

}  // namespace heapscope::record
