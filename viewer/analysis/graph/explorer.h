#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/graph/advice.h"
#include "analysis/graph/block_kinds.h"
#include "analysis/graph/leaks.h"
#include "analysis/graph/ownership.h"
#include "analysis/stacks/calls.h"

namespace heapscope::analysis {

// An edge with its source.
struct Reference {
  NodeId from = kNoNode;
  EdgeId edge = kNoEdge;
};

// References at one node that have the same kind at their other end, the same field but for indexes, and one strength.
struct Bundle {
  std::string field;
  trace::Strength strength = trace::Strength::kUnknown;
  Amount total;                     // references, and the bytes at their other ends with what only those keep
  std::vector<Reference> examples;  // the one on the path from a root, then those that keep the most
};

// The ends of a path from a root.
struct ShortPath {
  std::vector<Reference> steps;
  uint64_t skipped = 0;  // after the first step
};

// A snapshot with the indexes that make a question about one of its objects quick.
class Explorer {
 public:
  Explorer(JudgedSnapshot judged, const Calls& calls);
  Explorer(const Explorer&) = delete;

  const MemoryGraph& graph() const { return graph_; }
  const Verdicts& verdicts() const { return ownership_.verdicts; }
  const Dominators& dominators() const { return ownership_.dominators; }
  const RootPaths& paths() const { return ownership_.paths; }
  Advisor& advisor() { return advisor_; }

  const Ownership& ownership() const { return ownership_; }
  const BlockKinds& kinds() const { return kinds_; }

  // For each kind, its `limit` blocks that retain the most; `only` leaves the other kinds' lists empty.
  std::vector<std::vector<NodeId>> instances(size_t limit, bool leaked,
                                             std::optional<BlockCategoryId> only = std::nullopt) const;

  // Bundles of owning references come first, then the largest.
  std::vector<Bundle> holders(NodeId node, size_t examples);
  std::vector<Bundle> held(NodeId node, size_t examples);

  ShortPath path_to(NodeId node, size_t steps) const;

 private:
  class Bundler;

  void index_holders();

  MemoryGraph graph_;
  Advisor advisor_;
  BlockKinds kinds_;
  FieldClasses fields_;
  std::vector<uint32_t> first_holder_;  // for each node, and one past the last
  std::vector<EdgeId> holders_;
  Ownership ownership_;  // last, since the indexes are made while it waits for the paths
};

}  // namespace heapscope::analysis
