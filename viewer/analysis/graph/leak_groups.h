#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "analysis/graph/leaks.h"
#include "analysis/stacks/alike_stacks.h"
#include "support/numbering.h"

namespace heapscope::analysis {

// One cycle as a group that has yet to be counted, and has no example and no advice.
CycleGroup describe_cycle(const MemoryGraph& graph, const Cycle& cycle);

// The same however long the ring is, and wherever it starts.
std::string ring_shape(const std::vector<Link>& links, bool likely);

// Gathers the leaks of any number of snapshots into groups.
class LeakGroups {
 public:
  // `tests` may be null.
  LeakGroups(const trace::Catalog& catalog, TestFinder* tests) : catalog_(&catalog), tests_(tests), stacks_(catalog) {}

  void add(const MemoryGraph& graph, const Verdicts& verdicts, size_t snapshot);
  Leaks take();

 private:
  struct Judged;
  using Site = std::pair<trace::StackId, trace::TypeId>;

  std::vector<std::pair<uint32_t, uint32_t>> add_cycles(const Judged& judged);  // gives each cycle's group and origin
  std::vector<uint32_t> add_self_owned(Judged& judged);                         // gives each cycle's group
  uint32_t cycle_group(const Judged& judged, const Cycle& cycle, TestId test);
  uint32_t cycle_origin(const Judged& judged, const Cycle& cycle, uint32_t group);
  void add_lost(const Judged& judged, NodeId node);
  void add_weakly_held(Judged& judged, NodeId node);

  const trace::Catalog* catalog_;
  TestFinder* tests_;
  AlikeStacks stacks_;
  Leaks leaks_;
  Numbering<std::pair<std::string, TestId>> cycle_by_shape_;
  Numbering<std::string> self_owned_by_shape_;
  absl::flat_hash_map<std::pair<uint32_t, std::vector<Site>>, uint32_t> origin_by_sites_;
  Numbering<std::tuple<Site, uint64_t, TestId>> lost_by_head_;
  absl::flat_hash_map<std::tuple<uint32_t, Site, uint64_t>, uint32_t> part_by_site_;
  Numbering<std::string> weakly_held_by_holder_;
};

}  // namespace heapscope::analysis
