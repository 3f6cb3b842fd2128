#include "analysis/graph/explorer.h"

#include <fmt/core.h>

#include "analysis/graph/dominator_groups.h"
#include "graph/graph_builder.h"
#include "support/catch.h"
#include "support/trace_builder.h"

namespace heapscope::analysis {

TEST_CASE("a wide container is one bundle, and a long list one group with a short path") {
  constexpr NodeId kItems = 100, kLinks = 5000;
  test::TraceBuilder builder;
  test::GraphBuilder graph(builder.catalog);
  const NodeId shelf = graph.block("Shelf");
  graph.edge(graph.root("shelf"), shelf, trace::Strength::kStrong);
  for (NodeId item = 0; item < kItems; ++item) {
    graph.edge(shelf, graph.block("Item", 1 + item), trace::Strength::kStrong, fmt::format("items[{}]", item));
  }
  NodeId last = shelf;
  for (NodeId link = 0; link < kLinks; ++link) {
    const NodeId next = graph.block("Link");
    graph.edge(std::exchange(last, next), next, trace::Strength::kStrong, "next");
  }
  for (const trace::Block& block : graph.snapshot.blocks) builder.allocate(0, block.size);
  builder.add_snapshot(graph.build().snapshot());
  const trace::Reader reader(builder.finish());
  Explorer explorer(JudgedSnapshot(reader, 0), Calls(reader.catalog()));

  const std::vector<Bundle> held = explorer.held(shelf, 3);
  REQUIRE(held.size() == 2);
  CHECK(held[0].total == Amount{1, kLinks * 16});
  CHECK(held[1].field == "items[*]");
  CHECK(held[1].total == Amount{kItems, kItems * (kItems + 1) / 2});
  REQUIRE(held[1].examples.size() == 3);
  CHECK(explorer.graph().edge(held[1].examples[0].edge).to == kItems);

  // The later walks start from what the first one remembered.
  for (const NodeId back : {0U, 1024U, 7U, 3000U}) {
    const ShortPath path = explorer.path_to(last - back, 4);
    CHECK(path.skipped + path.steps.size() == kLinks + 1 - back);
    CHECK(explorer.graph().is_root(path.steps.front().from));
    CHECK(path.steps.back().from == last - back - 1);
  }

  const std::vector<DominatorGroup> groups =
      group_dominators(explorer.graph(), explorer.ownership(), explorer.kinds(), 100);
  REQUIRE(groups.size() == 4);
  CHECK(groups[2].own.count == kLinks);
  CHECK(groups[3].own.count == kItems);
  CHECK(groups[1].retained_bytes == 16 + groups[2].retained_bytes + groups[3].retained_bytes);
}

}  // namespace heapscope::analysis
