#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "trace/catalog.h"
#include "trace/raw_event.h"
#include "trace/snapshot.h"

namespace heapscope::trace {

// An event with all that is known about its block, so that no analysis needs a table of live blocks.
struct Event {
  EventKind kind;
  int32_t change;  // kCount: see Writer::count
  uint32_t count;  // kCount
  ProcessId process;
  ThreadId thread;  // that allocated the block; for kCount, that made the call
  StackId stack;    // likewise
  TypeId type;      // the best that the whole trace knows: from a hook, else a snapshot, else the stack
  uint64_t size;
  BlockNumber block;
  Time time;
  Time born;
};

// Known without reading the events.
struct Totals {
  uint64_t events = 0;
  uint64_t allocations = 0;
  uint64_t bytes = 0;
  uint64_t frees = 0;
  uint64_t freed_bytes = 0;
  uint64_t count_events = 0;
  uint64_t peak_bytes = 0;
  uint64_t peak_event_index = 0;  // how many events of the trace had happened at the peak
  Time peak_time = 0;
};

// Opens a trace, also a damaged one or one that is still being written, up to its last good chunk.
// Every id that it hands out is valid in its catalog, which has at least one process.
// Throws Error, with the file and offset, for what is no trace.
class Reader {
 public:
  explicit Reader(const std::string& path);
  Reader(Reader&&) noexcept;
  ~Reader();

  const std::string& path() const;
  const Catalog& catalog() const;

  // Why events may be missing: damage, no end mark, or a fault in a process. Empty for a complete trace.
  const std::string& incomplete_reason() const;

  Time duration() const;
  const Totals& totals() const;
  const Totals& totals(ProcessId process) const;

  const std::vector<SnapshotInfo>& snapshots() const;
  Snapshot load_snapshot(size_t index) const;

  // Hands over the events in order, a batch at a time, with the index of the batch's first event.
  // Stops early if `visit` returns false. Its memory follows the live blocks, not the events.
  void replay(const std::function<bool(std::span<const Event> batch, uint64_t first_index)>& visit) const;

 private:
  struct Contents;
  std::unique_ptr<Contents> contents_;
};

}  // namespace heapscope::trace
