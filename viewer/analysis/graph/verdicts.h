#pragma once

#include <cstdint>
#include <functional>
#include <span>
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

// What the recorded retains and releases say about the references that still stand on an object.
enum class Standing : uint8_t { kUnrecorded, kOnlyItsCreation, kRetained };

// Answers for many blocks at once, because each call replays the trace.
using CountHistory = std::function<std::vector<Standing>(std::span<const trace::BlockNumber>)>;

// Objects whose counts are explained by each other.
struct Cycle {
  std::vector<EdgeId> ring;  // the shortest loop from its oldest object
  bool likely = false;       // an edge of unknown strength had to be taken for an owning one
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
