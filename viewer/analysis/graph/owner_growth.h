#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/graph/growth_by_owner.h"
#include "analysis/replay/generations.h"
#include "trace/reader.h"

namespace heapscope::analysis {

struct SnapshotGrowth {
  std::optional<size_t> before;  // indexes into Reader::snapshots; none for a process's first
  size_t after = 0;
  std::vector<OwnerGrowth> owners;
};

// One for each snapshot of the processes that have this pid, or of all, in the order of the trace. Left out are those
// near the peak, and those of descendants that have only the one at exit.
std::vector<SnapshotGrowth> growth_between_snapshots(const trace::Reader& reader,
                                                     std::optional<int> pid = std::nullopt);

// The owners of a generation that ends with a snapshot. They cover the time since the snapshot before it.
struct GenerationOwners {
  bool known = false;
  std::optional<size_t> since;      // the generation that this time starts with, where that is an earlier one
  std::vector<OwnerGrowth> owners;  // of all processes, by `net_bytes`
};

// One for each generation.
std::vector<GenerationOwners> owners_by_generation(const trace::Reader& reader,
                                                   const std::vector<Generation>& generations,
                                                   std::optional<int> pid = std::nullopt);

struct SteadyOwner {
  OwnerGrowth growth;  // summed
  trace::ProcessId process = 0;
  size_t generations = 0;
};

// Owners that grew between every two requested or timed snapshots of their process, largest first. Only the last few
// count, and nothing is loaded for a process with fewer than two. Growth that is tiny, or tiny beside the largest, is
// left out.
std::vector<SteadyOwner> steady_owners(const trace::Reader& reader, std::optional<int> pid = std::nullopt);

}  // namespace heapscope::analysis
