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
  kWeaklyHeld,  // only weak or unowned references keep its memory; no leak
  kInCycle,
  kHeldByCycle,
  kLost,  // heads a lost structure
  kHeldByLost,
  kInherited,     // unreachable, but an ancestor's from before a fork, or held by such a block
  kRuntimeOwned,  // unreachable, but a language runtime's own, or held by such a block
};

constexpr bool is_leak(Verdict verdict) { return verdict >= Verdict::kInCycle && verdict <= Verdict::kHeldByLost; }

std::string_view verdict_name(Verdict verdict);  // "still reachable", "retain cycle", "lost", ...

// For each block, whether its recorded retains and releases show that the reference it was created with still stands.
// It answers for many blocks at once, because each call replays the trace.
using CountHistory = std::function<std::vector<bool>(const std::vector<trace::BlockNumber>&)>;

// Objects whose counts are explained by each other.
struct Cycle {
  absl::InlinedVector<EdgeId, 4> ring;  // the shortest loop from its oldest object
  bool likely = false;                  // an edge of unknown strength had to be taken for an owning one
};

struct Verdicts {
  std::vector<Verdict> of;  // by node
  std::vector<Cycle> cycles;

  // By node. For kInCycle and kHeldByCycle, an index into `cycles`; for kLost and kHeldByLost, the structure's head;
  // for kWeaklyHeld, the edge that holds it.
  std::vector<uint32_t> cause;
};

Verdicts judge(const MemoryGraph& graph, const CountHistory& history = nullptr);

}  // namespace heapscope::analysis
