#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "analysis/replay/sampling.h"
#include "analysis/replay/scope.h"

namespace heapscope::analysis {

// `freed` counts every block that was freed within the generation, however old, so that a cache which only turns
// over has no net growth.
struct Turnover {
  uint32_t id = 0;  // a TypeId or a StackId
  Amount born;
  Amount freed;

  int64_t net_bytes() const { return static_cast<int64_t>(born.bytes - freed.bytes); }
  int64_t net_count() const { return static_cast<int64_t>(born.count - freed.count); }
};

struct Generation {
  std::string name;  // of the mark that ends it; "end" for the one after the last mark
  Moment from;       // both have their time and their event index
  Moment to;
  bool ends_at_mark = true;
  Turnover total;
  std::vector<Turnover> by_type;  // the largest net growth first
  std::vector<Turnover> by_stack;
};

// The marks and the requested or timed snapshots of the scope's processes divide the whole trace.
// Without events, each snapshot is compared with the one before, and the last generation is empty.
// Each list keeps its first `limit` entries.
std::vector<Generation> generations(const trace::Reader& reader, const Scope& scope, size_t limit = SIZE_MAX);

}  // namespace heapscope::analysis
