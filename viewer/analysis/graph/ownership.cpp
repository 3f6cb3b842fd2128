#include "analysis/graph/ownership.h"

#include <future>
#include <utility>

#include "analysis/graph/leaks.h"

namespace heapscope::analysis {

Ownership find_ownership(const MemoryGraph& graph, const std::function<Verdicts()>& judge) {
  auto finding = std::async([&] { return RootPaths(graph); });
  Verdicts verdicts = judge();
  RootPaths paths = finding.get();
  Dominators dominators = find_dominators(graph, verdicts, paths);
  return {std::move(verdicts), std::move(dominators), std::move(paths)};
}

Ownership find_ownership(const trace::Reader& reader, const MemoryGraph& graph, size_t snapshot) {
  return find_ownership(graph, [&] { return judge(graph, count_history(reader, snapshot)); });
}

}  // namespace heapscope::analysis
