#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "analysis/graph/advice.h"
#include "analysis/graph/coverage.h"
#include "analysis/graph/links.h"
#include "analysis/graph/provenance.h"
#include "analysis/graph/verdicts.h"
#include "analysis/replay/sampling.h"
#include "trace/reader.h"

namespace heapscope::analysis {

// One block that stands for a group. The nodes of the group's links belong to the same snapshot.
struct Example {
  size_t snapshot = 0;  // an index into Reader::snapshots
  trace::ProcessId process = 0;
  NodeId node = kNoNode;
  uint64_t address = 0;
  trace::BlockNumber number = 0;
};

// Those cycles of a group whose objects came from the same stacks. A suppression covers all of them or none.
struct CycleOrigin {
  std::vector<std::pair<trace::StackId, trace::TypeId>> sites;  // of the ring's objects, each once
  uint64_t count = 0;
  Amount held;
  trace::StackId stack = 0;  // as in CycleGroup
  Example example;
};

// Retain cycles of the same types, fields and test.
struct CycleGroup {
  uint64_t count = 0;  // of cycles
  Amount held;         // their objects, and what those hold
  bool likely = false;
  std::vector<Link> links;                       // once around, from the oldest object
  uint64_t length = 0;                           // the links of the example's ring before it was shortened
  std::vector<Advice> advice;                    // the best way to break it, and then any that is as likely
  trace::StackId stack = 0;                      // that allocated the example
  std::vector<trace::StackId> unpaired_retains;  // of a likely cycle's example, if its history was recorded
  Example example;
  std::vector<CycleOrigin> origins;
  Provenance provenance;

  const Link& culprit() const { return links[advice.front().link]; }
};

// Cycles of the same types and fields that the running program still points at.
struct SelfOwnedGroup {
  uint64_t count = 0;
  Amount held;  // counted as reachable too
  std::vector<Link> links;
  Link pointer;  // to the example
  Example example;
};

// Lost blocks of one stack and type.
struct LostPart {
  trace::StackId stack = 0;
  trace::TypeId type = 0;
  Amount blocks;
  uint64_t block_size = 0;  // of each, if they have neither a stack nor a type
};

// Lost structures whose heads have the same test, and the same stack and type or, with neither, the same size.
struct LostGroup {
  trace::StackId stack = 0;
  trace::TypeId type = 0;
  uint64_t structures = 0;
  Amount held;                  // the heads and all that they hold
  std::vector<LostPart> parts;  // the same blocks by their own stacks: the heads' first, then the largest
  uint32_t unreleased = 0;      // the part of the example's count that no owner explains
  std::vector<trace::StackId> unpaired_retains;  // of the example, if its history was recorded
  Example example;
  Provenance provenance;
};

// Objects that outlived a call of heapscope_expect_freed: those of one type and call that are held in the same way.
struct OverdueGroup {
  uint64_t count = 0;
  Amount held;  // the objects, and what only they hold
  trace::TypeId type = 0;
  trace::StackId stack = 0;        // that allocated the example
  trace::StackId expectation = 0;  // of the call
  std::vector<Link> path;          // from a root to the example; empty if none leads there
  Example example;
  Provenance provenance;
};

// Destroyed objects and side tables whose memory only weak or unowned references keep.
struct WeaklyHeldGroup {
  trace::TypeId type = 0;
  bool side_table = false;
  Amount held;
  Link holder;
  Example example;
};

// Leaks that are set apart for one reason of policy/known_findings.cpp.
struct KnownGroup {
  std::string_view reason;
  uint64_t count = 0;  // of cycles and lost structures
  Amount held;
};

// Every list is sorted by bytes, largest first, until policy/triage.h ranks it.
struct Leaks {
  std::vector<CycleGroup> cycles;
  std::vector<LostGroup> lost;
  std::vector<OverdueGroup> overdue;
  std::vector<SelfOwnedGroup> self_owned;
  std::vector<WeaklyHeldGroup> weakly_held;
  std::vector<KnownGroup> known;
  Advisor advisor;  // that gave the cycles their advice
  Amount reachable;
  Amount inherited;
  Amount runtime_owned;
  Amount ignored;
  Amount garbage;
  Amount suppressed;

  Amount leaked() const;  // in `cycles`, `lost` and `overdue`

  // Makes the advice on a part of a trace agree with that on the whole.
  void defer_to(const Advisor& whole, const trace::Catalog& catalog);
};

// The leaks of one snapshot, which has this index in its trace. With `tests`, each test has groups of its own.
Leaks group_leaks(const MemoryGraph& graph, const Verdicts& verdicts, size_t snapshot, TestFinder* tests = nullptr);

// The --refcounts history up to a snapshot, for `judge`. Null if the trace has none.
CountHistory count_history(const trace::Reader& reader, size_t snapshot);

struct JudgedSnapshot {
  JudgedSnapshot(const trace::Reader& reader, size_t snapshot);

  size_t index;
  MemoryGraph graph;
  Verdicts verdicts;
};

struct TraceLeaks : Leaks {
  std::vector<size_t> snapshots;           // that were judged
  std::vector<trace::ProcessId> unjudged;  // are in question, and have no snapshot
};

// Judges the processes that have this pid, or all, each by its last snapshot. Equal groups are merged.
// The snapshot that was judged last is left in `last`, for a caller that would load it again.
TraceLeaks find_leaks(const trace::Reader& reader, std::optional<int> pid = std::nullopt,
                      std::optional<JudgedSnapshot>* last = nullptr, TestFinder* tests = nullptr);

// Judges these snapshots instead.
TraceLeaks find_leaks_in(const trace::Reader& reader, std::vector<size_t> snapshots,
                         std::optional<JudgedSnapshot>* last = nullptr, TestFinder* tests = nullptr);

}  // namespace heapscope::analysis
