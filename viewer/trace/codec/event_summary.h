#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "trace/file/record.h"
#include "trace/model/event.h"

namespace heapscope::trace {

void fields(Is<Totals> auto& totals, auto&& field) {
  field(1, totals.events);
  field(2, totals.allocations);
  field(3, totals.bytes);
  field(4, totals.frees);
  field(5, totals.freed_bytes);
  field(6, totals.count_events);
  field(7, totals.peak_bytes);
  field(8, totals.peak_event_index);
  field(9, totals.peak_time);
}

// The head of a kEvents chunk: how things stand after its last event.
struct EventSummary {
  Time time = 0;
  Totals tree;
  std::vector<Numbered<Totals>> processes;  // those with events in the chunk
};

void fields(Is<EventSummary> auto& summary, auto&& field) {
  field(1, summary.time);
  field(2, summary.tree);
  field(3, summary.processes);
}

}  // namespace heapscope::trace
