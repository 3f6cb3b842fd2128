#include "snapshot/unseen_holder.h"

namespace heapscope::snapshot {

bool add_unseen_holder(trace::Snapshot& snapshot, trace::StringId name) {
  const auto blocks = static_cast<trace::NodeId>(snapshot.blocks.size());
  std::vector<bool> is_reached(blocks), is_pointed_at(blocks);
  const auto holds = [](const trace::Edge& edge) {
    return edge.strength != trace::Strength::kWeak && edge.strength != trace::Strength::kUnowned;
  };
  const auto reach_from = [&](trace::NodeId start) {
    for (std::vector<trace::NodeId> pending = {start}; !pending.empty();) {
      const trace::NodeId node = pending.back();
      pending.pop_back();
      for (const trace::Edge& edge : snapshot.edges_of(node)) {
        if (!holds(edge) || is_reached[edge.to]) continue;
        is_reached[edge.to] = true;
        pending.push_back(edge.to);
      }
    }
  };
  for (trace::NodeId root = blocks; root < snapshot.node_count(); ++root) reach_from(root);
  for (const trace::Edge& edge : snapshot.edges) is_pointed_at[edge.to] = is_pointed_at[edge.to] || holds(edge);

  // First the heads of structures, so that their parts keep their owners, and then one block of each ring.
  std::vector<trace::NodeId> held;
  for (const bool takes_rings : {false, true}) {
    for (trace::NodeId block = 0; block < blocks; ++block) {
      const bool is_runtimes = (snapshot.blocks[block].flags & trace::kRuntimeOwned) != 0;
      if (is_reached[block] || is_runtimes || (is_pointed_at[block] && !takes_rings)) continue;
      held.push_back(block);
      is_reached[block] = true;
      reach_from(block);
    }
  }
  if (held.empty()) return false;
  for (const trace::NodeId block : held) snapshot.edges.emplace_back(block, 0, 0);
  snapshot.roots.push_back({trace::RootKind::kRuntime, name});
  snapshot.first_edge.push_back(snapshot.edges.size());
  return true;
}

}  // namespace heapscope::snapshot
