#include "readers/swift/timers.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <vector>

namespace heapscope::readers::swift {
namespace {

using StrongEdges = absl::flat_hash_map<NodeId, std::vector<trace::Edge>>;

const trace::Type& type_of_block(Heap& heap, NodeId block) { return heap.catalog().types[heap.blocks()[block].type]; }

// The strong edges of timers, closures and boxes.
StrongEdges edges_towards_captures(Heap& heap) {
  StrongEdges edges;
  for (const AddedEdge added : heap.added_edges()) {
    if (added.edge.strength != trace::Strength::kStrong || added.from >= heap.blocks().size()) continue;
    const trace::Type& type = type_of_block(heap, added.from);
    if (type.role == trace::TypeRole::kClosure || type.kind == "box" || type.name == kTimerType) {
      edges[added.from].push_back(added.edge);
    }
  }
  return edges;
}

bool captures_programs_object(Heap& heap, StrongEdges& edges, NodeId timer) {
  absl::flat_hash_set<NodeId> seen = {timer};
  for (std::vector<NodeId> pending = {timer}; !pending.empty();) {
    const NodeId from = pending.back();
    pending.pop_back();
    for (const trace::Edge& edge : edges[from]) {
      const trace::Type& type = type_of_block(heap, edge.to);
      if (type.role == trace::TypeRole::kObject && type.has_layout && !type.is_library) return true;
      if (seen.insert(edge.to).second) pending.push_back(edge.to);
    }
  }
  return false;
}

}  // namespace

void add_timer_loops(Heap& heap, std::span<const NodeId> timers) {
  if (timers.empty()) return;
  StrongEdges edges = edges_towards_captures(heap);
  for (const NodeId timer : timers) {
    const bool is_foundations = !captures_programs_object(heap, edges, timer);
    if (is_foundations) heap.set_runtime_owned(timer);
    for (const trace::Edge& edge : edges[timer]) {
      if (heap.catalog().text(edge.field) != "_timerStorage") continue;
      heap.add_edge(edge.to, 0, timer, heap.catalog().intern("info"), trace::Strength::kStrong);
      if (is_foundations) heap.set_runtime_owned(edge.to);
    }
  }
}

}  // namespace heapscope::readers::swift
