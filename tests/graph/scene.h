#pragma once

#include <utility>

#include "analysis/graph/leaks.h"
#include "graph/graph_builder.h"

namespace heapscope::analysis {

// A graph made by hand, with its catalog.
struct Scene : test::GraphBuilder {
  using enum trace::Strength;
  using enum trace::TypeRole;

  Scene() : GraphBuilder(catalog) {}

  Leaks leaks(const CountHistory& history = nullptr) const {
    const MemoryGraph graph = build();
    return group_leaks(graph, judge(graph, history), 0);
  }

  // Two objects, the first the older, that point at each other.
  std::pair<NodeId, NodeId> pair(trace::Strength there, trace::Strength back, bool manual = false) {
    const NodeId harbor = object("Harbor", {.strong = 1, .manual = manual});
    const NodeId ferry = object("Ferry", {.strong = 1, .manual = manual});
    edge(harbor, ferry, there, "ferry");
    edge(ferry, harbor, back, "home");
    return {harbor, ferry};
  }

  trace::Catalog catalog;
};

}  // namespace heapscope::analysis
