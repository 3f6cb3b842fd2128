#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <span>
#include <vector>

#include "trace/codec/event_summary.h"
#include "trace/model/tick.h"

namespace heapscope::trace {

// Keeps the totals of the tree and of each process while a trace is written.
class Tally {
 public:
  // Says whose the next events are.
  void enter(ProcessId process) {
    if (process == run_.process) return;
    end_run();
    run_.process = process;
  }

  [[gnu::always_inline]] void allocate(uint64_t size) {
    ++run_.allocations;
    run_.bytes += size;
    if (static_cast<int64_t>(run_.growth()) > run_.most_growth) {
      run_.most_growth = static_cast<int64_t>(run_.growth());
      run_.events_at_peak = run_.events();
    }
  }
  [[gnu::always_inline]] void free(uint64_t size) {
    ++run_.frees;
    run_.freed_bytes += size;
  }
  void count() { ++run_.count_events; }
  void end_process(ProcessId process);

  // Ends a chunk. `ticks` reach from the end of the chunk before to the last event.
  EventSummary summarise(std::span<const Tick> ticks);

 private:
  struct Account {
    Totals totals;
    uint64_t live_bytes = 0;
    bool changed = false;
    bool has_ended = false;
  };

  // Consecutive events of one process. They are summed once for its account and the tree's, since within them both
  // peak at the same event.
  struct Run {
    ProcessId process = kNoProcess;
    uint64_t allocations = 0, frees = 0, count_events = 0, bytes = 0, freed_bytes = 0;
    int64_t most_growth = 0;
    uint64_t events_at_peak = 0;

    uint64_t events() const { return allocations + frees + count_events; }
    uint64_t growth() const { return bytes - freed_bytes; }
  };

  Account& account_of(ProcessId process);
  void end_run();

  Run run_;
  Account tree_;
  absl::flat_hash_map<ProcessId, Account> processes_;  // until their last totals are in a summary
  std::vector<ProcessId> changed_;
};

}  // namespace heapscope::trace
