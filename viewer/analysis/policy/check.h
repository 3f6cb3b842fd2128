#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "analysis/policy/suppressions.h"
#include "analysis/replay/scope.h"

namespace heapscope::analysis {

enum class Measure : uint8_t {
  kLeaks,
  kPeak,
  kAllocations,
  kGrowth,  // the largest net growth between two marks
};

// How much worse than its baseline a figure may be.
struct Tolerance {
  double share = 0.1;
  // Small figures vary by more than a percentage from run to run, so these absolute amounts pass too. They never excuse
  // a leak.
  uint64_t bytes = 16'000;
  uint64_t allocations = 100;
};

struct Gate {
  struct Rule {
    bool ignored = false;
    std::optional<uint64_t> limit;
  };

  std::array<Rule, 4> rules;  // by Measure
  Tolerance tolerance;
  std::optional<int> pid;
  Scope scope;  // the processes of `pid`

  // The snapshots that the user accepts in place of their processes' ends. Of several of one process, the first counts.
  std::vector<size_t> snapshots, baseline_snapshots;
};

// Leaks that are alike by type, field and function, so that they are recognised in another build.
struct LeakFinding {
  std::string key;
  std::optional<CycleGroup> cycle;  // the largest of them, unless they are lost blocks
  trace::StackId stack = 0;
  trace::TypeId type = 0;
  uint64_t block_size = 0;  // of lost blocks that have neither
  Amount held;
  std::optional<Amount> baseline;
  bool fails = true;
  std::optional<OverdueGroup> overdue;  // the largest of them, if they are of this kind
  Provenance provenance;
};

struct Result {
  Measure measure = Measure::kLeaks;
  uint64_t value = 0;
  std::optional<uint64_t> limit;
  std::optional<uint64_t> baseline;
  bool is_worse = false;  // than the baseline, beyond the tolerance
  bool fails = false;
  std::string generation;  // for kGrowth, the one that grew most
};

struct CheckOutcome {
  std::vector<Result> results;
  std::vector<LeakFinding> leaks;                        // those that fail first
  std::vector<std::pair<Test, Leaks>> failures_by_test;  // the same that fail, in full; see split_by_test
  std::vector<KnownGroup> known;
  std::vector<size_t> accepted;  // the snapshots that stood in for the end of a process

  bool passed() const;
};

// Leaks are judged unless ignored; the other measures if they have a limit or a baseline.
// Throws Error if either trace cannot support the verdict, or if it would not cover every process in question.
CheckOutcome check(const trace::Reader& reader, const Calls& calls, const trace::Reader* baseline, const Gate& gate,
                   Suppressions& suppressions);

}  // namespace heapscope::analysis
