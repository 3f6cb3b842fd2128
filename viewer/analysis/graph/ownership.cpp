#include "analysis/graph/ownership.h"

#include <future>
#include <utility>

namespace heapscope::analysis {

Ownership find_ownership(const MemoryGraph& graph, Verdicts verdicts) {
  auto paths = std::async([&] { return RootPaths(graph); });
  Dominators dominators = find_dominators(graph, verdicts);
  return {std::move(verdicts), std::move(dominators), paths.get()};
}

}  // namespace heapscope::analysis
