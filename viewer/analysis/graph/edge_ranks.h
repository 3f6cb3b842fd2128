#pragma once

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <cstdint>
#include <vector>

#include "analysis/graph/memory_graph.h"

namespace heapscope::analysis {

// How well an edge explains why its target is alive, best first. Paths, dominators and growth all follow this order.
// Strength comes first. Within a strength, a field or a global of the program comes before a local variable, that
// before a library's data, and a pointer from a part back to its whole comes last.
enum class Rank : uint8_t {
  kOwner,
  kLocalOwner,
  kLibraryOwner,
  kPointer,
  kLocalPointer,
  kLibraryPointer,
  kBackPointer,
  kWord,
  kLocalWord,
  kLibraryWord,
  kPassingWord,  // in a register, or on a stack outside the program's own frames
  kBackWord,
  kBorrowed,  // others own its target; this and the following keep nothing alive
  kWeak,
  kDead,  // one of its ends has been destroyed
};
inline constexpr size_t kRanks = static_cast<size_t>(Rank::kDead) + 1;

// A block that the program's variables hold is held no worse than one that its globals hold.
constexpr bool is_far_worse(Rank rank, Rank than) {
  return rank > (than == Rank::kWord ? Rank::kLocalWord : std::max(than, Rank::kLocalPointer));
}

class EdgeRanks {
 public:
  explicit EdgeRanks(const MemoryGraph& graph);

  Rank of(NodeId from, const trace::Edge& edge) const {
    if (edge.strength == trace::Strength::kWeak || edge.strength == trace::Strength::kUnowned) return Rank::kWeak;
    if (!graph_->may_own(from, edge)) return Rank::kDead;
    if (!graph_->keeps_alive(from, edge)) return Rank::kBorrowed;
    if (graph_->is_root(from)) return of_root(graph_->snapshot().root(from), edge.strength);
    if (edge.strength == trace::Strength::kStrong) return Rank::kOwner;
    const bool leads_back = has_back_pointer_[from] && back_pointers_.contains(graph_->id_of(edge));
    if (edge.strength == trace::Strength::kRaw) return leads_back ? Rank::kBackPointer : Rank::kPointer;
    return leads_back ? Rank::kBackWord : Rank::kWord;
  }

 private:
  static Rank of_root(const trace::Root& root, trace::Strength strength);

  const MemoryGraph* graph_;
  absl::flat_hash_set<EdgeId> back_pointers_;
  std::vector<bool> has_back_pointer_;  // by block
};

}  // namespace heapscope::analysis
