#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "trace/codec/event_summary.h"
#include "trace/model/raw_event.h"
#include "trace/model/tick.h"

namespace heapscope::trace {

// Keeps the totals of the tree and of each process while a trace is written.
class Tally {
 public:
  void add_thread(ProcessId process) { process_of_thread_.push_back(process); }  // with the next id
  void add(std::span<const RawEvent> events);

  // Ends a chunk. `ticks` reach from the end of the chunk before to the last event.
  EventSummary summarise(std::span<const Tick> ticks);

 private:
  struct Account {
    Totals totals;
    uint64_t live_bytes = 0;
    bool changed = false;
  };

  Account& account_of(ProcessId process);
  size_t add_run(ProcessId process, std::span<const RawEvent> events);

  Account tree_;
  std::vector<Account> processes_;
  std::vector<ProcessId> changed_;
  std::vector<ProcessId> process_of_thread_;
};

}  // namespace heapscope::trace
