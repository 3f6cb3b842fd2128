#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "analysis/stacks/calls.h"

namespace heapscope::analysis {

inline constexpr uint32_t kMergedId = UINT32_MAX;
inline constexpr uint64_t kMergedCategory = UINT64_MAX;

// A thread, or with kMergedId the lesser threads of a process or the lesser processes.
struct Lane {
  trace::ProcessId process = kMergedId;
  trace::ThreadId thread = kMergedId;
};

// Where blocks come from. A merged site stands for many stacks: `stack` is the outer part that they share, and
// `responsible` the call that answers for each of them.
struct Site {
  uint32_t lane = 0;
  trace::StackId stack = 0;
  uint64_t category = 0;  // a key of GroupBy::kCategory, or kMergedCategory
  bool merged = false;
  const Call* responsible = nullptr;  // null for kMergedCategory
  double weight = 0;                  // how much it matters
};

// Merges the lightest sites until about `limit` are left, and returns the new index of each old one.
// Sums by lane stay exact. So do sums by category and by responsible call, for the heaviest `limit` / 4 categories.
std::vector<uint32_t> merge_sites(const trace::Catalog& catalog, std::vector<Site>& sites, size_t limit);

}  // namespace heapscope::analysis
