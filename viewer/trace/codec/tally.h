#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <span>
#include <vector>

#include "trace/codec/event_summary.h"
#include "trace/model/catalog.h"
#include "trace/model/raw_event.h"
#include "trace/model/tick.h"

namespace heapscope::trace {

// Keeps the totals of the tree and of each process while a trace is written.
class Tally {
 public:
  explicit Tally(const Table<Thread>& threads) : threads_(threads) {}

  void add(std::span<const RawEvent> events);

  // Ends a chunk. `ticks` reach from the end of the chunk before to the last event.
  EventSummary summarise(std::span<const Tick> ticks);

 private:
  struct Account {
    Totals totals;
    uint64_t live_bytes = 0;
    bool changed = false;
    bool has_ended = false;
  };

  Account& account_of(ProcessId process);
  size_t add_run(ProcessId process, std::span<const RawEvent> events);

  const Table<Thread>& threads_;
  Account tree_;
  absl::flat_hash_map<ProcessId, Account> processes_;  // until their last totals are in a summary
  std::vector<ProcessId> changed_;
};

}  // namespace heapscope::trace
