#pragma once

#include "readers/common/reader.h"

namespace heapscope::readers::python {

// Calls `visit(from, edge, slot)` for the added edges and the scanned ones. It may change an edge, but add none.
void for_each_edge(Heap& heap, ScannedEdges& scanned, const auto& visit) {
  size_t index = 0;
  for (const AddedEdge added : heap.added_edges()) visit(added.from, heap.edit_added_edge(index++), added.slot);
  auto edge = scanned.edges.begin();
  for (NodeId from = 0; from < heap.blocks().size(); ++from) {
    for (const auto end = edge + scanned.count[from]; edge != end; ++edge)
      visit(from, *edge, heap.blocks()[from].address + edge->offset);
  }
}

// Whether the edge starts at a thread's stack or registers, or at other memory that belongs to no block or module.
inline bool is_transient(const Heap& heap, NodeId from, uint64_t slot) {
  return from >= heap.blocks().size() && heap.module_at(slot) == nullptr;
}

inline bool is_unproven(const trace::Edge& edge) {
  return edge.strength == trace::Strength::kUnknown || edge.strength == trace::Strength::kRaw;
}

}  // namespace heapscope::readers::python
