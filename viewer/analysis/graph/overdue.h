#pragma once

#include <absl/container/flat_hash_set.h>

#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "analysis/graph/leaks.h"
#include "analysis/stacks/alike_stacks.h"
#include "support/numbering.h"

namespace heapscope::analysis {

// Gathers the objects that outlived a call of heapscope_expect_freed. Each is counted once, in the first snapshot that
// is added and has it.
class OverdueGroups {
 public:
  OverdueGroups(const trace::Catalog& catalog, TestFinder* tests) : stacks_(catalog), tests_(tests) {}

  // Adds a snapshot whose leaks are reported too. An object that is one of those leaks is not reported again here.
  void add(const MemoryGraph& graph, const Verdicts& verdicts, size_t snapshot) {
    add(graph, verdicts, snapshot, true);
  }

  // Adds what the snapshots before these had. A forgotten listener is often freed at last as the program shuts down.
  void add_earlier(const trace::Reader& reader, const std::vector<size_t>& judged);

  // Also takes their blocks out of the amounts that are no leaks.
  void move_into(Leaks& leaks);

 private:
  void add(const MemoryGraph& graph, const Verdicts& verdicts, size_t snapshot, bool is_judged);

  AlikeStacks stacks_;
  TestFinder* tests_;  // may be null
  std::vector<OverdueGroup> groups_;
  Numbering<std::tuple<trace::TypeId, trace::StackId, std::string, TestId>> group_by_kind_;
  absl::flat_hash_set<std::pair<trace::ProcessId, trace::BlockNumber>> seen_;
  Amount were_reachable_, were_ignored_;
};

}  // namespace heapscope::analysis
