#pragma once

#include <absl/container/inlined_vector.h>

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "analysis/graph/memory_graph.h"

namespace heapscope::analysis {

enum class Verdict : uint8_t {
  kReachable,
  kSelfOwned,   // in or below a cycle that a running program still points at, and so may yet break; no leak
  kWeaklyHeld,  // only weak or unowned references keep its memory; no leak
  kInCycle,
  kHeldByCycle,
  kLost,  // heads a lost structure
  kHeldByLost,
  kInherited,     // unreachable, but an ancestor's from before a fork, or held by such a block
  kRuntimeOwned,  // unreachable, but a language runtime's own, or held by such a block
  kIgnored,       // unreachable, but the program has told LeakSanitizer to ignore it, or a block that holds it
  kGarbage,       // unreachable, and in or below a loop that a cycle collector has yet to break
};

constexpr bool is_in_use(Verdict verdict) { return verdict <= Verdict::kSelfOwned; }
constexpr bool is_leak(Verdict verdict) { return verdict >= Verdict::kInCycle && verdict <= Verdict::kHeldByLost; }

std::string_view verdict_name(Verdict verdict);  // "still reachable", "retain cycle", "lost", ...

// For each block, whether its recorded retains and releases show that the reference that it was created with was never
// released. It answers for many blocks at once, because each call replays the trace.
using CountHistory = std::function<std::vector<bool>(const std::vector<trace::BlockNumber>&)>;

// Objects whose counts are explained by each other.
struct Cycle {
  absl::InlinedVector<EdgeId, 4> ring;  // the shortest loop from its oldest object
  bool likely = false;                  // an edge of unknown strength had to be taken for an owning one
  EdgeId pointer = kNoEdge;             // by which the program reaches a self-owned one
};

struct Verdicts {
  std::vector<Verdict> of;  // by node
  std::vector<Cycle> cycles;
  std::vector<Cycle> self_owned;

  // By node. For kInCycle and kHeldByCycle, an index into `cycles`; for kLost and kHeldByLost, the structure's head;
  // for kWeaklyHeld, the edge that holds it; for kSelfOwned, an index into `self_owned`.
  std::vector<uint32_t> cause;

  // The cycle that the node is in or is held by, or null.
  const Cycle* cycle_of(NodeId node) const {
    if (of[node] == Verdict::kSelfOwned) return &self_owned[cause[node]];
    return of[node] == Verdict::kInCycle || of[node] == Verdict::kHeldByCycle ? &cycles[cause[node]] : nullptr;
  }
};

Verdicts judge(const MemoryGraph& graph, const CountHistory& history = nullptr);

}  // namespace heapscope::analysis
