#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/graph/advice.h"
#include "analysis/graph/leaks.h"
#include "analysis/graph/ownership.h"
#include "analysis/stacks/calls.h"

namespace heapscope::analysis {

// The blocks of one category: a type, or else a responsible function.
struct BlockCategory {
  uint64_t category = 0;  // a key of GroupBy::kCategory
  Amount total;
  uint64_t leaked = 0;
};
using BlockCategoryId = uint32_t;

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

  const std::vector<BlockCategory>& kinds() const { return kinds_; }  // in no order
  // Each root is a kind of its own, beyond those of `kinds`.
  BlockCategoryId kind_of(NodeId node) const {
    return graph_.is_root(node) ? kinds_.size() + (node - graph_.block_count()) : kind_of_block_[node];
  }

  // For each kind, its `limit` blocks that retain the most; `only` leaves the other kinds' lists empty.
  std::vector<std::vector<NodeId>> instances(size_t limit, bool leaked,
                                             std::optional<BlockCategoryId> only = std::nullopt) const;

  // Those that own first, then the largest.
  std::vector<Bundle> holders(NodeId node, size_t examples);
  std::vector<Bundle> held(NodeId node, size_t examples);

  EdgeId edge_between(NodeId from, NodeId to) const;  // one that keeps `to` alive, or kNoEdge
  ShortPath path_to(NodeId node, size_t steps) const;

  // Fields that differ only in their indexes have the same class; 0 is that of edges which have only an offset.
  uint32_t field_class(trace::StringId field);
  const std::string& class_name(uint32_t field_class) const { return class_names_[field_class]; }

 private:
  class Bundler;

  void index_kinds(const Verdicts& verdicts, const Calls& calls);
  void index_holders();

  MemoryGraph graph_;
  Advisor advisor_;
  std::vector<BlockCategory> kinds_;
  std::vector<BlockCategoryId> kind_of_block_;
  std::vector<uint32_t> first_holder_;  // for each node, and one past the last
  std::vector<EdgeId> holders_;
  std::vector<uint32_t> class_of_string_;  // 0 while it is not known
  absl::flat_hash_map<std::string, uint32_t> classes_;
  std::vector<std::string> class_names_{""};
  Ownership ownership_;  // last, since the indexes are made while it waits for the paths
};

}  // namespace heapscope::analysis
