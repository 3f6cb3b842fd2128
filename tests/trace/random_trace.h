#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "support/trace_builder.h"
#include "trace/reader.h"

namespace heapscope::test {

// A seeded history of several processes and threads, and what a Reader has to make of it, worked out naively.
struct RandomTrace {
  RandomTrace(uint64_t seed, size_t steps);

  TraceBuilder builder;
  std::vector<trace::Event> events;
  std::vector<trace::Snapshot> snapshots;
  trace::Totals tree;
  std::vector<trace::Totals> processes;
};

std::vector<trace::Event> events_of(const trace::Reader& reader);

// The index of the first event of `read` that is not the one in `written`, or its size.
size_t first_difference(const std::vector<trace::Event>& read, const std::vector<trace::Event>& written,
                        bool compare_types = true);

bool same_snapshot(const trace::Snapshot& one, const trace::Snapshot& other);

}  // namespace heapscope::test
