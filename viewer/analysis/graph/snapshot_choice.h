#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "analysis/replay/scope.h"

// Every command and view that shows holders opens on the snapshot with the most bytes. Among equally large ones, the
// later wins.
namespace heapscope::analysis {

void sort_largest_first(const trace::Reader& reader, std::vector<size_t>& snapshots);

std::optional<size_t> largest_snapshot(const trace::Reader& reader, const Scope& scope = {});

}  // namespace heapscope::analysis
