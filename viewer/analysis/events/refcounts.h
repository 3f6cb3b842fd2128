#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "analysis/replay/scope.h"
#include "analysis/stacks/calls.h"

namespace heapscope::analysis {

struct CountSite {
  trace::TypeId type = 0;
  trace::StackId stack = 0;
  uint64_t retains = 0;
  uint64_t releases = 0;
  uint64_t autoreleases = 0;
};

// An object that was retained or released, and never freed.
struct Survivor {
  trace::BlockNumber block = 0;
  trace::TypeId type = 0;
  int64_t count = 1;
};

struct CountRanking {
  std::vector<CountSite> sites;     // the busiest first
  std::vector<Survivor> survivors;  // those that still have a count, oldest first
  std::optional<trace::BlockNumber> first_counted;
};

// `types` is indexed by TypeId; empty for all.
CountRanking rank_counts(const trace::Reader& reader, const Scope& scope, const std::vector<bool>& types = {});

enum class Step : uint8_t { kAllocate, kRetain, kRelease, kAutorelease, kFree };

struct HistoryEntry {
  Step step = Step::kAllocate;
  trace::Time time = 0;
  trace::ThreadId thread = 0;
  trace::StackId stack = 0;  // 0 for a free
  int32_t change = 0;        // the allocation gives the first count
  int64_t count = 0;         // after it
  int64_t unseen = 0;        // what the header says happened just before it, in calls that were not recorded
  uint32_t unpaired = 0;     // how much of `change` has no partner
  std::optional<size_t> partner;
};

struct History {
  trace::BlockNumber block = 0;
  trace::TypeId type = 0;
  uint64_t size = 0;
  bool freed = false;
  std::vector<HistoryEntry> entries;  // empty if the trace has no such block, or has folded its allocation
};

// One history for each block, from one pass. Nothing says which retain a release answers, so pairs are a guess:
// the open retain whose stack is most like the release's.
std::vector<History> histories(const trace::Reader& reader, const Calls& calls,
                               const std::vector<trace::BlockNumber>& blocks, const Moment& until = kEnd);

}  // namespace heapscope::analysis
