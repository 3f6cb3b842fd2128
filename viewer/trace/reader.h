#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "trace/model/catalog.h"
#include "trace/model/event.h"
#include "trace/model/folded_past.h"
#include "trace/model/snapshot.h"

namespace heapscope::trace {

class EventDecoder;
struct TraceIndex;

struct SnapshotSize {
  uint64_t blocks = 0;
  uint64_t bytes = 0;
};

// Opens a trace, also a damaged one or one that is still being written, up to its last good chunk.
// Every id that it hands out is valid in its catalog, which has at least one process.
// Throws Error, with the file and offset, if the file is not a trace. Any number of threads may read at once.
class Reader {
 public:
  explicit Reader(const std::string& path);
  Reader(Reader&&) noexcept;
  ~Reader();

  // Reads what a recorder has added since. All that the Reader has handed out becomes invalid, and all programs are
  // chosen again.
  void update();

  const TraceIndex& index() const;
  const std::string& path() const;
  const Catalog& catalog() const;

  // Narrows the trace to the programs that match one of the patterns, if there are any, and throws Error if a pattern
  // matches none. The others' snapshots are no longer listed. Their events are still replayed.
  void choose_programs(const std::vector<std::string>& patterns);
  const std::vector<bool>& chosen_processes() const;  // by ProcessId

  void declare_wrappers(std::vector<std::string> patterns);  // for Catalog::wrappers

  // Why events may be missing: damage, no end mark, or a fault in a process. Empty for a complete trace.
  const std::string& incomplete_reason() const;

  // Whether the only reason is that a recorder is still writing the trace. Up to its end, nothing is missing.
  bool is_live() const;

  Time duration() const;
  const Totals& totals() const;
  const Totals& totals(ProcessId process) const;

  const std::vector<SnapshotInfo>& snapshots() const;
  Snapshot load_snapshot(size_t index) const;
  SnapshotSize snapshot_size(size_t index) const;  // without loading it

  // A bounded trace has only a summary of its oldest events. Without one, its start is the only moment.
  const std::vector<FoldedMoment>& folded_moments() const;
  std::vector<FoldedCell> load_folded_cells() const;
  const FoldedMoment& kept_from() const { return folded_moments().back(); }
  uint64_t kept_events() const { return totals().events - kept_from().event_index; }
  bool is_folded() const { return kept_from().event_index != 0; }

  // Hands over the kept events in order, a batch at a time, with the index of the batch's first event.
  // Stops early if `visit` returns false. Its memory follows the live blocks, not the events.
  void replay(const EventVisitor& visit) const;

  // Replays in stages: `replay` goes on from where the decoder is, in whole chunks, until it has passed `events`
  // events. `first_block` is the one that the Writer was given.
  EventDecoder start_replay(BlockNumber first_block = 0) const;
  void replay(EventDecoder& decoder, uint64_t events, const EventVisitor& visit,
              const std::function<void(const EventDecoder&)>& before_chunk = nullptr) const;

 private:
  struct Contents;
  std::unique_ptr<Contents> contents_;
};

}  // namespace heapscope::trace
