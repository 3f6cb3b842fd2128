#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "analysis/stacks/calls.h"

namespace heapscope::analysis {

inline constexpr uint32_t kMergedId = UINT32_MAX;
inline constexpr uint64_t kMergedCategory = UINT64_MAX;

// A thread that the page can show on its own. With kMergedId, it stands for the less active threads of a process, or
// for the less active processes.
struct Lane {
  trace::ProcessId process = kMergedId;
  trace::ThreadId thread = kMergedId;
};

// An allocation site: a lane, a stack and a category. A merged site stands for many stacks: `stack` is the outer part
// that they share, and `responsible` the responsible call of each of them.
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
