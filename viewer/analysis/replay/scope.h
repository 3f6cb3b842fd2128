#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "analysis/replay/folded_replay.h"
#include "trace/reader.h"

namespace heapscope::analysis {

// The events that a question is about.
struct Scope {
  std::vector<bool> processes;  // by ProcessId; empty for all
  std::optional<trace::ThreadId> thread;
  Moment from = kStart;
  Moment to = kEnd;

  bool operator==(const Scope&) const = default;
  bool has(trace::ProcessId process) const { return processes.empty() || processes[process]; }
  bool has(trace::ProcessId process, trace::ThreadId of_block) const {
    return has(process) && thread.value_or(of_block) == of_block;
  }
  bool has(const trace::Event& event) const {
    return event.kind == trace::EventKind::kProcessEnd ? has(event.process) : has(event.process, event.thread);
  }
};

// The program that the scope's first process ended as. A shell that only went on to exec is not what was to be traced.
trace::ProcessId main_process(const trace::Catalog& catalog, const Scope& scope = {});

// A mark's or snapshot's name ("NAME#2" for the second of that name), "start", "end", or a time such as "1.5s".
// Throws Error for anything else.
Moment parse_moment(const trace::Reader& reader, const Scope& scope, std::string_view text);

// The time of a moment, for display.
trace::Time time_of(const trace::Reader& reader, const Moment& moment);

// How many events of the batch precede the moment.
size_t events_before(const Moment& moment, std::span<const trace::Event> events, uint64_t first_index);

uint64_t allocations_among(std::span<const trace::Event> events);

struct Batch {
  std::span<const trace::Event> events;  // of every process and thread: ask Scope::has
  uint64_t first_index = 0;
  bool in_range = false;               // else it precedes `from`
  trace::BlockNumber first_block = 0;  // in the range, blocks from this one on were born in it
  trace::BlockNumber end_block = 0;    // the next block after the batch
};

struct ReplayStages {
  // A decoder to start from, which stands before the range. The events before it are summarised as the allocations of
  // the blocks that were not freed, and the ends of processes. Each batch of those is numbered as if it ended at the
  // start.
  const trace::EventDecoder* start = nullptr;
  std::function<void(const trace::EventDecoder&)> between_chunks;

  // Gets the folded past of a bounded trace, before any batch, unless `start` lies beyond it. Without it, the replay
  // begins with the first kept event.
  FoldedVisitor folded;
};

// Replays the trace up to `scope.to`, with a progress line.
void replay(const trace::Reader& reader, const Scope& scope, const std::function<void(const Batch&)>& visit,
            const ReplayStages& stages = {});

}  // namespace heapscope::analysis
