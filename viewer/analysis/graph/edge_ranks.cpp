#include "analysis/graph/edge_ranks.h"

#include "analysis/graph/back_pointers.h"

namespace heapscope::analysis {

EdgeRanks::EdgeRanks(const MemoryGraph& graph)
    : graph_(&graph), back_pointers_(find_back_pointers(graph)), has_back_pointer_(graph.block_count()) {
  for (const EdgeId edge : back_pointers_) has_back_pointer_[graph.source_of(edge)] = true;
}

Rank EdgeRanks::of_root(const trace::Root& root, trace::Strength strength) {
  const auto by_strength = [&](Rank strong, Rank raw, Rank unknown) {
    return strength == trace::Strength::kStrong ? strong : strength == trace::Strength::kRaw ? raw : unknown;
  };
  const bool is_stack = root.kind == trace::RootKind::kStack;
  if (!root.is_library && root.kind == trace::RootKind::kGlobal)
    return by_strength(Rank::kOwner, Rank::kPointer, Rank::kWord);
  if (!root.is_library && is_stack) return by_strength(Rank::kLocalOwner, Rank::kLocalPointer, Rank::kLocalWord);
  return by_strength(Rank::kLibraryOwner, Rank::kLibraryPointer,
                     is_stack || root.kind == trace::RootKind::kRegisters ? Rank::kPassingWord : Rank::kLibraryWord);
}

}  // namespace heapscope::analysis
