#include "analysis/graph/dominators.h"
#include "analysis/graph/leaks.h"
#include "analysis/graph/root_paths.h"
#include "graph/scene.h"
#include "support/catch.h"

namespace heapscope::analysis {

TEST_CASE_METHOD(Scene, "neither a stale word nor a weak reference hides a cycle") {
  for (int i = 0; i < 3; i++) {
    const auto [harbor, ferry] = pair(kStrong, kStrong);
    const NodeId cargo = block("", 1000);
    edge(ferry, cargo, kStrong, "cargo");
    edge(root("stack", trace::RootKind::kStack), i == 0 ? cargo : harbor, i == 1 ? kWeak : kUnknown);
  }
  const Leaks found = leaks();
  REQUIRE(found.cycles.size() == 1);
  const CycleGroup& cycle = found.cycles[0];
  CHECK(cycle.count == 3);
  CHECK(cycle.held == Amount{9, 3 * 1032});
  CHECK(!cycle.likely);
  CHECK(cycle.culprit().field == "home");
  CHECK(found.lost.empty());
}

TEST_CASE_METHOD(Scene, "a loop leaks only by an edge that the collector cannot follow") {
  const NodeId dialog = object("Dialog", {.strong = 2}), button = object("Button", {.strong = 1});
  edge(dialog, dialog, kStrong, "myself", trace::kTraced);
  edge(dialog, button, kStrong, "ok", trace::kTraced);
  edge(dialog, block("", 1000), kStrong, "pixels");
  SECTION("without one it is garbage, with all that it holds") {
    edge(button, dialog, kStrong, "on_click", trace::kTraced);
    const Leaks found = leaks();
    CHECK(found.leaked().count == 0);
    CHECK(found.garbage == Amount{3, 1032});
  }
  SECTION("the ring goes through that edge, although there is a shorter one") {
    edge(button, dialog, kStrong, "on_click");
    const Leaks found = leaks();
    REQUIRE(found.cycles.size() == 1);
    REQUIRE(found.cycles[0].links.size() == 2);
    CHECK(found.cycles[0].links[1].field == "on_click");
  }
  SECTION("a count that is left over makes it lost") {
    const Leaks found = leaks();
    CHECK(found.lost.size() == 1);
    CHECK(found.garbage.count == 0);
  }
}

TEST_CASE_METHOD(Scene, "a pointer keeps an object whose count is not explained") {
  const auto [harbor, ferry] = pair(kStrong, kStrong);
  snapshot.counts[ferry].strong++;
  SECTION("without one, a release is missing") {
    const Leaks found = leaks();
    REQUIRE(found.lost.size() == 1);
    CHECK(found.cycles.empty());
    CHECK(found.lost[0].example.node == ferry);
    CHECK(found.lost[0].unreleased == 1);
    CHECK(found.lost[0].held.count == 2);
  }
  SECTION("with one, nothing leaks") {
    edge(root("handle"), ferry, kUnknown);
    CHECK(leaks().leaked().count == 0);
  }
}

TEST_CASE_METHOD(Scene, "more strong edges than the count allows prove no cycle") {
  const auto [harbor, ferry] = pair(kStrong, kStrong);
  edge(ferry, harbor, kStrong, "stale");
  edge(root("stack", trace::RootKind::kStack), harbor, kUnknown);
  CHECK(leaks().leaked().count == 0);
}

TEST_CASE_METHOD(Scene, "a plain owner that its objects point back at is no cycle") {
  const NodeId window = object("Window", {.strong = 1});
  const NodeId app = block("App");
  edge(app, window, kStrong, "window");
  edge(window, app, kRaw, "app");
  SECTION("it is lost") {
    const Leaks found = leaks();
    CHECK(found.cycles.empty());
    REQUIRE(found.lost.size() == 1);
    CHECK(found.lost[0].example.node == app);
  }
  SECTION("unless a borrowed pointer leads to it") {
    edge(root("focused"), window, kRaw);
    CHECK(leaks().leaked().count == 0);
  }
}

TEST_CASE_METHOD(Scene, "where counting is manual, a cycle is likely until the history settles it") {
  pair(kUnknown, kUnknown, true);
  const auto creation_stands = [](bool answer) {
    return [answer](const std::vector<trace::BlockNumber>& blocks) { return std::vector<bool>(blocks.size(), answer); };
  };
  CHECK(leaks().cycles.at(0).likely);
  CHECK(leaks(creation_stands(false)).cycles.size() == 1);
  CHECK(leaks(creation_stands(true)).cycles.empty());
  CHECK(leaks(creation_stands(true)).lost.at(0).example.node == 0);
}

TEST_CASE_METHOD(Scene, "a capture is weakened first, and storage is folded into its field") {
  const NodeId screen = object("Screen", {.strong = 1});
  const NodeId button = object("Button", {.strong = 1});
  const NodeId buffer = block("vector storage", 16, kStorage);
  const NodeId lambda = block("lambda", 16, kClosure);
  edge(screen, lambda, kStrong, "on_draw");
  edge(lambda, button, kStrong, "button");
  edge(button, buffer, kStrong, "screens");
  edge(buffer, screen, kStrong, "[3]");
  const CycleGroup cycle = leaks().cycles.at(0);
  REQUIRE(cycle.links.size() == 3);
  CHECK(cycle.culprit().field == "button");
  CHECK(cycle.links[2].field == "screens[3]");
}

TEST_CASE_METHOD(Scene, "rings of any length are one kind of cycle, and long ones are shortened") {
  for (const NodeId length : {300000, 5}) {
    const auto first = static_cast<NodeId>(snapshot.blocks.size());
    for (NodeId i = 0; i < length; i++) edge(object("Node", {.strong = 1}), first + (i + 1) % length, kStrong, "next");
  }
  const Leaks found = leaks();
  REQUIRE(found.cycles.size() == 1);
  CHECK(found.cycles[0].count == 2);
  REQUIRE(found.cycles[0].links.size() == 1);
  CHECK(found.cycles[0].links[0].repeats == found.cycles[0].length);
}

TEST_CASE_METHOD(Scene, "a long list needs no deep stack, and its paths stay short") {
  constexpr NodeId kLength = 300000;
  edge(root("head"), block("Node"), kRaw);
  for (NodeId i = 1; i < kLength; i++) edge(i - 1, block("Node"), kRaw, "next");
  const MemoryGraph graph = build();
  CHECK(find_dominators(graph, judge(graph), RootPaths(graph)).retained_bytes[1] == 16 * (kLength - 1));
  uint64_t edges = 0;
  const std::vector<Link> links = RootPaths(graph).links_to(kLength - 1);
  for (const Link& link : links) edges += link.repeats + link.skipped;
  CHECK(links.size() == 3);
  CHECK(edges == kLength);
}

TEST_CASE_METHOD(Scene, "memory that only weak or unowned references keep is reported with its holder") {
  const NodeId hook = object("Hook", {.strong = 1});
  edge(root("kept"), hook, kStrong);
  edge(hook, object("Lantern", {.unowned = 1, .state = trace::ObjectState::kDeinitialised}), kUnowned, "lantern");
  edge(hook, block("side table", 8, kSideTable), kWeak, "watched");
  const Leaks found = leaks();
  CHECK(found.leaked().count == 0);
  REQUIRE(found.weakly_held.size() == 2);
  CHECK(found.weakly_held[0].holder.field == "lantern");
  CHECK(found.weakly_held[1].side_table);
}

TEST_CASE_METHOD(Scene, "a stale word does not make reachable the side table that a weak field keeps") {
  const NodeId hook = object("Hook", {.strong = 1}), table = block("side table", 32, kSideTable);
  edge(root("kept"), hook, kStrong);
  edge(hook, table, kWeak, "watched");
  edge(root("registers"), table, kUnknown);
  const Leaks found = leaks();
  REQUIRE(found.weakly_held.size() == 1);
  CHECK(found.weakly_held[0].holder.field == "watched");
}

TEST_CASE_METHOD(Scene, "a side table does not hide the loss of its object") {
  const NodeId lost = object("Twin", {.strong = 1, .weak = 1});
  const NodeId table = block("side table", 32, kSideTable);
  edge(lost, table, kRaw);
  edge(table, lost, kRaw);
  edge(root("watcher"), table, kWeak);
  const Leaks found = leaks();
  CHECK(found.leaked().count == 1);
  CHECK(found.weakly_held.empty());
}

TEST_CASE_METHOD(Scene, "what a fork or a runtime left is set apart, with what it holds") {
  const auto [harbor, ferry] = pair(kStrong, kStrong);
  snapshot.blocks[harbor].flags = snapshot.blocks[ferry].flags = trace::kInherited;
  const NodeId table = block();
  snapshot.blocks[table].flags = trace::kRuntimeOwned;
  edge(ferry, block(), kUnknown);
  edge(table, block(), kUnknown);
  const Leaks found = leaks();
  CHECK(found.leaked().count == 0);
  CHECK(found.inherited.count == 3);
  CHECK(found.runtime_owned.count == 2);
}

}  // namespace heapscope::analysis
