#pragma once

#include <cstdint>
#include <future>
#include <map>
#include <optional>
#include <span>
#include <utility>

#include "protocol/events.h"
#include "snapshot/accountant.h"
#include "trace/model/resident_account.h"
#include "trace/model/snapshot.h"

namespace heapscope::record {

class Recording;
class TracedProcess;

// What an account needs of the process itself, besides its blocks.
struct ResidentReading {
  std::future<process::ResidentPages> pages;
  snapshot::MemoryLayout layout;  // for a snapshot, the inspection gives its `space`
  std::vector<trace::MemoryCalls> calls;
};

// For any thread. Gives nothing if the process changed much while it was read, or ended.
std::optional<trace::ResidentAccount> make_account(const trace::SnapshotInfo& moment, ResidentReading reading,
                                                   std::span<const trace::Block> blocks, trace::Catalog& names);

// Decides when one process's resident memory is accounted for.
class ResidentWatch {
 public:
  ResidentWatch(Recording& recording, TracedProcess& process) : recording_(recording), process_(process) {}

  void count_call(const protocol::MemoryCall& call, trace::StackId stack);
  void note_size(process::ResidentSize size) { size_ = size; }
  uint64_t resident_bytes() const { return size_.bytes; }

  // Many programs free their memory before they end, and a killed one gives no snapshot. So a process that has grown is
  // accounted for as it runs, beside the recorder, and seldom enough to take little time from the program.
  void account_if_grown(trace::Time now);

  // For a snapshot. `pages` are read now unless they are given. Gives nothing for a peak, or at the exit of a small
  // child, of which there may be thousands.
  std::optional<ResidentReading> read_for(trace::SnapshotCause cause, std::optional<process::ResidentPages> pages);

  // For the exit of a sampled process that gets no snapshot.
  void account_now(const std::string& name);

 private:
  bool is_small() const;
  static void account_aside(Recording& recording, const std::weak_ptr<TracedProcess>& handle, int tid);
  ResidentReading reading_of(std::optional<process::ResidentPages> pages) const;
  std::optional<ResidentReading> read_while_running(process::ResidentPages pages);

  Recording& recording_;
  TracedProcess& process_;
  std::map<std::pair<trace::MemoryCall, trace::StackId>, trace::MemoryCalls> calls_;
  process::ResidentSize size_;
  uint64_t largest_accounted_ = 0;
  trace::Time next_account_ = 0;
};

}  // namespace heapscope::record
