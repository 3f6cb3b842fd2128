#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "analysis/graph/block_kinds.h"
#include "analysis/graph/ownership.h"

namespace heapscope::analysis {

// Nodes of one kind that hang from the same group of the dominator tree, by the same field. A list or tree of one
// kind is a single group.
struct DominatorGroup {
  static constexpr uint32_t kTop = UINT32_MAX;

  uint32_t parent = kTop;
  uint32_t depth = 0;
  std::string field;  // of the parent's nodes, without indexes; empty at the top, and where it has no name
  BlockCategoryId kind = 0;
  NodeId example = kNoNode;  // the one that retains the most
  Amount own;
  uint64_t retained_bytes = 0;
  bool is_guess = false;  // the example is reached by a word that only looks like a pointer

  // Blocks that several holders share hang from what retains all of those, or else from the top. These are the first
  // few kinds of the example's holders, starting with the holder on its path.
  std::vector<Link> sharers;
};

// The largest holders: the `limit` groups that retain the most, in that order, which puts each after its parent.
std::vector<DominatorGroup> group_dominators(const MemoryGraph& graph, const Ownership& ownership,
                                             const BlockKinds& kinds, size_t limit);

// A row of the tree as it is printed.
struct Branch {
  uint32_t group = 0;
  uint32_t indent = 0;
  uint32_t skipped = 0;  // groups between it and the row above, through which nearly all of that one's bytes pass
};

// The tree opened down its heaviest branches until it has `rows` rows, each before those that it holds. Left out are
// groups that retain less than `least_bytes`, the repeats of a recursive structure, and the middle of a long chain.
std::vector<Branch> heaviest_branches(const std::vector<DominatorGroup>& groups, size_t rows, uint64_t least_bytes);

// By kind, what its blocks retain together. A block that lies below several of them counts once.
std::vector<uint64_t> retained_by_kind(const MemoryGraph& graph, const Dominators& dominators, const BlockKinds& kinds);

}  // namespace heapscope::analysis
