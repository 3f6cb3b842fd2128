#include <fmt/core.h>

#include <random>

#include "analysis/graph/dominator_groups.h"
#include "analysis/graph/field_search.h"
#include "graph/scene.h"
#include "support/catch.h"

namespace heapscope::analysis {
namespace {

struct GroupedScene {
  explicit GroupedScene(const Scene& scene)
      : graph(scene.build()),
        ownership(find_ownership(graph, [&] { return judge(graph); })),
        kinds(graph, Calls(scene.catalog)),
        groups(group_dominators(graph, ownership, kinds, SIZE_MAX)) {}

  std::vector<std::string> rows(size_t limit) const {
    std::vector<std::string> lines;
    for (const Branch& branch : heaviest_branches(groups, limit, 0)) {
      lines.push_back(std::string(branch.indent, ' ') + std::string(branch.skipped, '.') +
                      graph.name(groups[branch.group].example));
    }
    return lines;
  }

  MemoryGraph graph;
  Ownership ownership;
  BlockKinds kinds;
  std::vector<DominatorGroup> groups;
};

}  // namespace

TEST_CASE("the groups of any graph add up, and a kind retains each byte below it once") {
  std::mt19937 random(GENERATE(range(0, 200)));
  Scene scene;
  const NodeId blocks = 1 + random() % 40;
  uint64_t total = 0;
  for (NodeId node = 0; node < blocks; ++node) {
    total += scene.snapshot.blocks[scene.block(fmt::format("T{}", random() % 4), 1 + random() % 100)].size;
  }
  for (const char* name : {"a", "b"}) scene.edge(scene.root(name), random() % blocks, Scene::kStrong);
  for (NodeId edge = 0; edge < blocks + blocks / 4; ++edge) {
    const NodeId from = random() % blocks, to = random() % blocks;
    scene.edge(from, to, Scene::kRaw, fmt::format("f{}", edge % 2));
  }
  const GroupedScene grouped(scene);

  std::vector<uint64_t> below(grouped.groups.size() + 1);
  for (const DominatorGroup& group : grouped.groups)
    below[std::min<size_t>(group.parent, grouped.groups.size())] += group.retained_bytes;
  CHECK(below.back() == total);
  for (size_t index = 0; index < grouped.groups.size(); ++index)
    CHECK(grouped.groups[index].retained_bytes == grouped.groups[index].own.bytes + below[index]);

  std::vector<uint64_t> expected(grouped.kinds.all().size());
  for (NodeId node = 0; node < blocks; ++node) {
    std::vector<bool> is_above(expected.size());
    for (NodeId at = node; at < blocks; at = grouped.ownership.dominators.parent[at])
      is_above[grouped.kinds.of(at)] = true;
    for (size_t kind = 0; kind < expected.size(); ++kind)
      expected[kind] += is_above[kind] ? grouped.graph.block(node).size : 0;
  }
  CHECK(retained_by_kind(grouped.graph, grouped.ownership.dominators, grouped.kinds) == expected);
}

TEST_CASE("a long chain leaves room for the place where the tree divides") {
  Scene scene;
  NodeId last = scene.root("app");
  for (int link = 0; link < 12; ++link) {
    const NodeId next = scene.block(fmt::format("L{}", link), 1);
    scene.edge(std::exchange(last, next), next, Scene::kStrong, "inner");
  }
  scene.edge(last, scene.block("Small", 1000), Scene::kStrong, "small");
  scene.edge(last, scene.block("Large", 5000), Scene::kStrong, "large");
  CHECK(GroupedScene(scene).rows(7) ==
        std::vector<std::string>{"app", " L0", "  L1", "   .......L9", "    L10", "     L11", "      Large"});
}

TEST_CASE("a recursive structure is opened once") {
  Scene scene;
  NodeId last = scene.root("tree");
  for (int level = 0; level < 20; ++level) {
    const NodeId next = scene.block(level % 2 == 0 ? "Node" : "Children");
    scene.edge(std::exchange(last, next), next, Scene::kStrong, level % 2 == 0 ? "[0]" : "children");
  }
  CHECK(GroupedScene(scene).rows(20) == std::vector<std::string>{"tree", " Node", "  Children", "   Node"});
}

TEST_CASE("a field is found by its name, with or without what has it") {
  Scene scene;
  const NodeId ship = scene.block("navy::Ship"), port = scene.block("Port");
  const NodeId cook = scene.block("Sailor"), clerk = scene.block("Sailor");
  scene.edge(scene.root("main()", trace::RootKind::kStack), ship, Scene::kStrong, "fleet.flagship");
  scene.edge(ship, cook, Scene::kStrong, "crew[3].boss");
  scene.edge(port, clerk, Scene::kStrong, "crew[0]");
  const MemoryGraph graph = scene.build();
  for (const char* typed :
       {"Ship.crew", "navy::Ship::crew", "boss", "crew[*].boss", "main: fleet.flagship.crew[*].boss"}) {
    CAPTURE(typed);
    CHECK(find_field_targets(graph, typed).nodes == std::vector{cook});
  }
  CHECK(find_field_targets(graph, "crew").fields == std::vector<std::string>{"navy::Ship.crew", "Port.crew"});
  CHECK(find_field_targets(graph, "main: fleet").nodes == std::vector{ship});
  for (const char* typed : {"cre", "Ship", "", "."}) CHECK(find_field_targets(graph, typed).nodes.empty());
}

}  // namespace heapscope::analysis
