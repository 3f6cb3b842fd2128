#include "analysis/graph/snapshot_choice.h"

#include <algorithm>
#include <utility>

namespace heapscope::analysis {

void sort_largest_first(const trace::Reader& reader, std::vector<size_t>& snapshots) {
  if (snapshots.size() < 2) return;
  std::vector<uint64_t> bytes(reader.snapshots().size());
  for (const size_t index : snapshots) bytes[index] = reader.snapshot_size(index).bytes;
  std::ranges::sort(snapshots, std::greater(), [&](size_t index) { return std::pair(bytes[index], index); });
}

std::optional<size_t> largest_snapshot(const trace::Reader& reader, const Scope& scope) {
  std::vector<size_t> snapshots;
  for (size_t index = 0; index < reader.snapshots().size(); ++index) {
    if (scope.has(reader.snapshots()[index].process)) snapshots.push_back(index);
  }
  sort_largest_first(reader, snapshots);
  return snapshots.empty() ? std::nullopt : std::optional(snapshots.front());
}

}  // namespace heapscope::analysis
