#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "trace/model/block_facts.h"
#include "trace/model/catalog.h"
#include "trace/model/snapshot.h"

namespace heapscope::analysis {

// Of a block that has neither a stack nor a type, only the size tells what it may be. 0 for any other.
inline uint64_t distinguishing_size(const trace::Block& block) {
  return is_walked(block) && block.type == 0 ? block.size : 0;
}

using trace::kNoNode;
using trace::NodeId;

// An index into Snapshot::edges.
using EdgeId = uint32_t;
inline constexpr EdgeId kNoEdge = UINT32_MAX;

// Whether an edge is only a word that looks like a pointer: it may be a number, or left over from an earlier use.
inline bool is_guess(const trace::Edge& edge) { return edge.strength == trace::Strength::kUnknown && edge.field == 0; }

// A snapshot, with what its counts say about its edges. Every other analysis of a snapshot starts from one.
class MemoryGraph {
 public:
  MemoryGraph(const trace::Catalog& catalog, trace::Snapshot snapshot);

  const trace::Catalog& catalog() const { return *catalog_; }
  const trace::Snapshot& snapshot() const { return snapshot_; }

  NodeId block_count() const { return static_cast<NodeId>(snapshot_.blocks.size()); }
  NodeId node_count() const { return snapshot_.node_count(); }
  bool is_root(NodeId node) const { return snapshot_.is_root(node); }
  bool is_frame(NodeId node) const { return is_root(node) && snapshot_.root(node).kind == trace::RootKind::kStack; }
  const trace::Block& block(NodeId node) const { return snapshot_.blocks[node]; }
  NodeId block_at(uint64_t address) const;  // the innermost block that holds the address, or kNoNode

  const trace::Edge& edge(EdgeId id) const { return snapshot_.edges[id]; }
  EdgeId id_of(const trace::Edge& edge) const { return static_cast<EdgeId>(&edge - snapshot_.edges.data()); }
  std::span<const trace::Edge> edges_of(NodeId node) const { return snapshot_.edges_of(node); }
  NodeId source_of(EdgeId id) const;  // by binary search

  trace::TypeId type_id(NodeId node) const { return is_root(node) ? snapshot_.root(node).type : block(node).type; }
  // Of several types that have one name, `type_id` is the first for all, and this is the node's own.
  trace::TypeId exact_type_id(NodeId node) const {
    return snapshot_.exact_types.empty() ? type_id(node) : snapshot_.exact_types[node];
  }
  const trace::Type& type(NodeId node) const { return catalog_->types[exact_type_id(node)]; }
  bool has_role(NodeId node, trace::TypeRole role) const { return !is_root(node) && type(node).role == role; }

  // A root's name, a block's type, or "48-byte block".
  std::string name(NodeId node) const;

  // Null for a node that has no reference count.
  const trace::Counts* counts(NodeId node) const {
    return count_index_.empty() || count_index_[node] == kNoNode ? nullptr : &snapshot_.counts[count_index_[node]];
  }
  bool is_deinitialised(NodeId node) const { return (facts_[node] & kDeinitialised) != 0; }

  // How many strong edges lead to a counted block.
  uint32_t strong_owners(NodeId counted) const { return strong_owners_[count_index_[counted]]; }
  bool has_strong_owner(NodeId node) const { return (facts_[node] & kOwned) != 0; }

  // Whether strong edges account for the block's whole count or, if it has none, for the block itself.
  bool is_explained(NodeId node) const { return (facts_[node] & kExplained) != 0; }

  // Whether the edge could own its target: it is not weak or unowned, and both ends are still objects. An unknown word
  // cannot own a side table to which a weak field is known, since it is stale or another weak reference.
  bool may_own(NodeId from, const trace::Edge& edge) const {
    return edge.strength != trace::Strength::kWeak && edge.strength != trace::Strength::kUnowned &&
           ((facts_[from] | facts_[edge.to]) & kDeinitialised) == 0 &&
           ((facts_[edge.to] & kWeaklyKnown) == 0 || edge.strength != trace::Strength::kUnknown);
  }

  // Where counting is manual, a pointer that takes no reference may yet be the program's only way to give one back.
  // So it is part of no cycle, but what it leads to is not lost.
  bool is_borrowed(NodeId from, const trace::Edge& edge) const {
    return edge.strength == trace::Strength::kUnowned && !is_deinitialised(from) && !is_deinitialised(edge.to) &&
           (counts(edge.to) != nullptr ? counts(edge.to)->manual : !has_role(edge.to, trace::TypeRole::kSideTable));
  }

  // A raw, unknown or borrowed pointer keeps its target alive only while the target is not explained.
  bool keeps_alive(NodeId from, const trace::Edge& edge) const {
    return (may_own(from, edge) || is_borrowed(from, edge)) &&
           (edge.strength == trace::Strength::kStrong || !is_explained(edge.to));
  }

  // Whether the edge keeps its target's memory allocated, alive or not.
  bool holds(NodeId from, const trace::Edge& edge) const;

  // Searches breadth first from the nodes of the queue, adding each target for which `enters(from, edge)` is true.
  template <typename Enters>
  void search(std::vector<NodeId>& queue, const Enters& enters) const {
    for (size_t at = 0; at < queue.size(); at++) {
      if (at + 2 * kLookAhead < queue.size()) {
        prefetch_node(queue[at + 2 * kLookAhead]);
        prefetch_edges(queue[at + kLookAhead]);
      }
      const NodeId from = queue[at];
      for (const trace::Edge& edge : edges_of(from)) {
        if (enters(from, edge)) queue.push_back(edge.to);
      }
    }
  }

  // A search of a large graph is mostly cache misses. `edges_of` needs what these load, in their order.
  // GCC drops a call that does nothing but prefetch, unless it is inlined.
  static constexpr size_t kLookAhead = 12;
  [[gnu::always_inline]] void prefetch_node(NodeId node) const { __builtin_prefetch(&snapshot_.first_edge[node]); }
  [[gnu::always_inline]] void prefetch_edges(NodeId node) const { __builtin_prefetch(edges_of(node).data()); }

 private:
  enum Fact : uint8_t { kDeinitialised = 1, kOwned = 2, kExplained = 4, kWeaklyKnown = 8 };

  const trace::Catalog* catalog_;
  trace::Snapshot snapshot_;
  std::vector<uint8_t> facts_;           // by node
  std::vector<NodeId> count_index_;      // by node; empty if nothing is counted
  std::vector<uint32_t> strong_owners_;  // parallel to Snapshot::counts
};

}  // namespace heapscope::analysis
