#include <random>

#include "analysis/graph/dominators.h"
#include "analysis/graph/leaks.h"
#include "analysis/graph/root_paths.h"
#include "graph/graph_builder.h"
#include "support/catch.h"

namespace heapscope::analysis {
namespace {

using trace::Strength;

constexpr unsigned kSeeds = 400;

// With `counted`, blocks have counts that their strong edges explain, a few with one more.
test::GraphBuilder random_graph(trace::Catalog& catalog, unsigned seed, bool counted) {
  std::mt19937 random(seed);
  test::GraphBuilder builder(catalog);
  const NodeId blocks = 1 + random() % 30;
  for (NodeId node = 0; node < blocks; node++) builder.block(std::string(random() % 3, 'T'), 1 + random() % 100);
  std::vector<uint32_t> owners(blocks);
  const auto connect = [&](NodeId from) {
    constexpr Strength kStrengths[] = {Strength::kStrong, Strength::kStrong, Strength::kStrong, Strength::kWeak,
                                       Strength::kUnknown};
    const Strength strength = counted ? kStrengths[random() % std::size(kStrengths)] : Strength::kUnknown;
    const NodeId to = random() % blocks;
    owners[to] += strength == Strength::kStrong;
    builder.edge(from, to, strength, std::string(random() % 3, 'f'));
  };
  for (unsigned left = random() % (3 * blocks); left > 0; left--) connect(random() % blocks);
  for (unsigned left = random() % 4; left > 0; left--) connect(builder.root("root" + std::to_string(left)));
  for (NodeId node = 0; counted && node < blocks; node++) {
    builder.snapshot.counts.push_back({node, owners[node] + (owners[node] == 0 || random() % 8 == 0)});
  }
  return builder;
}

template <typename Follows>
std::vector<bool> naive_reach(const MemoryGraph& graph, std::vector<NodeId> pending, const Follows& follows) {
  std::vector<bool> reached(graph.node_count());
  while (!pending.empty()) {
    const NodeId from = pending.back();
    pending.pop_back();
    for (const trace::Edge& edge : graph.edges_of(from)) {
      if (reached[edge.to] || !follows(edge)) continue;
      reached[edge.to] = true;
      pending.push_back(edge.to);
    }
  }
  return reached;
}

std::vector<bool> reach_from_roots(const MemoryGraph& graph, NodeId without = kNoNode) {
  std::vector<NodeId> roots;
  for (NodeId root = graph.block_count(); root < graph.node_count(); root++) {
    if (root != without) roots.push_back(root);
  }
  return naive_reach(graph, roots,
                     [&](const trace::Edge& edge) { return edge.to != without && edge.strength != Strength::kWeak; });
}

}  // namespace

TEST_CASE("without counts, a block is lost exactly if no root reaches it, and its head reaches it") {
  for (unsigned seed = 0; seed < kSeeds; seed++) {
    INFO("seed " << seed);
    trace::Catalog catalog;
    const MemoryGraph graph = random_graph(catalog, seed, false).build();
    const Verdicts verdicts = judge(graph);
    const std::vector<bool> reachable = reach_from_roots(graph);
    const auto from = [&](NodeId node) { return naive_reach(graph, {node}, [](const trace::Edge&) { return true; }); };
    REQUIRE(verdicts.cycles.empty());
    for (NodeId node = 0; node < graph.block_count(); node++) {
      REQUIRE(is_leak(verdicts.of[node]) == !reachable[node]);
      if (verdicts.of[node] == Verdict::kHeldByLost) REQUIRE(from(verdicts.cause[node])[node]);
      if (verdicts.of[node] != Verdict::kLost) continue;
      for (NodeId other = 0; other < graph.block_count(); other++) {
        if (other != node && from(other)[node])
          REQUIRE((from(node)[other] && verdicts.of[other] == Verdict::kHeldByLost));
      }
    }
  }
}

TEST_CASE("a node retains what is unreachable without it, where all edges are alike") {
  for (unsigned seed = 0; seed < kSeeds; seed++) {
    INFO("seed " << seed);
    trace::Catalog catalog;
    test::GraphBuilder builder = random_graph(catalog, seed, false);
    for (trace::Block& block : builder.snapshot.blocks) block.number = 0;  // so that none leads back to an older block
    const MemoryGraph graph = builder.build();
    const Dominators dominators = find_dominators(graph, judge(graph), RootPaths(graph));
    const std::vector<bool> reachable = reach_from_roots(graph);
    REQUIRE(dominators.order.size() == graph.node_count());
    for (NodeId node = 0; node < graph.node_count(); node++) {
      if (!graph.is_root(node) && !reachable[node]) continue;
      const std::vector<bool> without = reach_from_roots(graph, node);
      uint64_t bytes = 0;
      for (NodeId other = 0; other < graph.block_count(); other++) {
        if (reachable[other] && !without[other]) bytes += graph.block(other).size;
      }
      REQUIRE(dominators.retained_bytes[node] == bytes);
    }
  }
}

TEST_CASE("a retain cycle is a loop of strong edges that no root and no leftover count leads to") {
  size_t cycles = 0;
  for (unsigned seed = 0; seed < 4 * kSeeds; seed++) {
    INFO("seed " << seed);
    trace::Catalog catalog;
    const MemoryGraph graph = random_graph(catalog, seed, true).build();
    const Verdicts verdicts = judge(graph);
    const auto is_strong = [](const trace::Edge& edge) { return edge.strength == Strength::kStrong; };
    std::vector<NodeId> outside;
    for (NodeId node = 0; node < graph.node_count(); node++) {
      if (graph.is_root(node) || graph.counts(node)->strong > graph.strong_owners(node)) outside.push_back(node);
    }
    std::vector<bool> excused = naive_reach(graph, outside, is_strong);
    for (const NodeId node : outside) excused[node] = true;
    const std::vector<bool> may_be_reachable = reach_from_roots(graph);
    for (NodeId node = 0; node < graph.block_count(); node++) {
      const bool on_loop = naive_reach(graph, {node}, is_strong)[node];
      REQUIRE((verdicts.of[node] == Verdict::kInCycle) == (on_loop && !excused[node]));
      if (!may_be_reachable[node]) REQUIRE(is_leak(verdicts.of[node]));
    }
    for (const Cycle& cycle : verdicts.cycles) {
      for (size_t i = 0; i < cycle.ring.size(); i++) {
        REQUIRE(is_strong(graph.edge(cycle.ring[i])));
        REQUIRE(graph.edge(cycle.ring[i]).to == graph.source_of(cycle.ring[(i + 1) % cycle.ring.size()]));
      }
    }
    cycles += verdicts.cycles.size();
    const Leaks leaks = group_leaks(graph, verdicts, 0);
    REQUIRE(leaks.leaked().count + leaks.reachable.count == graph.block_count());
  }
  CHECK(cycles > 100);
}

TEST_CASE("a path leads from a root, and through a weak edge only if there is no other way") {
  for (unsigned seed = 0; seed < kSeeds; seed++) {
    INFO("seed " << seed);
    trace::Catalog catalog;
    const MemoryGraph graph = random_graph(catalog, seed, true).build();
    const RootPaths paths(graph);
    const std::vector<bool> reachable = reach_from_roots(graph);
    for (NodeId node = 0; node < graph.block_count(); node++) {
      const std::vector<EdgeId> path = paths.path_to(node);
      const bool is_weak =
          std::any_of(path.begin(), path.end(), [&](EdgeId id) { return graph.edge(id).strength == Strength::kWeak; });
      REQUIRE(reachable[node] == (!path.empty() && !is_weak));
      if (path.empty()) continue;
      REQUIRE(graph.is_root(graph.source_of(path.front())));
      for (size_t i = 0; i < path.size(); i++) {
        REQUIRE(graph.edge(path[i]).to == (i + 1 < path.size() ? graph.source_of(path[i + 1]) : node));
      }
    }
  }
}

TEST_CASE("a block's dominator lies on its path, and a path is a guess if it has an unknown word") {
  constexpr Strength kStrengths[] = {Strength::kStrong, Strength::kRaw, Strength::kUnknown, Strength::kUnknown};
  for (unsigned seed = 0; seed < kSeeds; seed++) {
    INFO("seed " << seed);
    trace::Catalog catalog;
    std::mt19937 random(seed);
    trace::Snapshot snapshot = random_graph(catalog, seed, false).build().snapshot();
    for (trace::Edge& edge : snapshot.edges) edge.strength = kStrengths[random() % std::size(kStrengths)];
    for (trace::Root& root : snapshot.roots) {
      root.kind = random() % 2 == 0 ? trace::RootKind::kGlobal : trace::RootKind::kStack;
      root.is_library = random() % 3 == 0;
    }
    const MemoryGraph graph(catalog, std::move(snapshot));
    const RootPaths paths(graph);
    const Dominators dominators = find_dominators(graph, judge(graph), paths);
    for (const NodeId node : paths.order()) {
      const std::vector<EdgeId> path = paths.path_to(node);
      const auto any_edge = [&](const auto& holds) { return std::any_of(path.begin(), path.end(), holds); };
      REQUIRE(paths.is_guess(node) == any_edge([&](EdgeId id) { return is_guess(graph.edge(id)); }));
      if (dominators.parent[node] == kNoNode ||
          any_edge([&](EdgeId id) { return !graph.keeps_alive(graph.source_of(id), graph.edge(id)); })) {
        continue;
      }
      REQUIRE(any_edge([&](EdgeId id) { return graph.source_of(id) == dominators.parent[node]; }));
    }
  }
}

}  // namespace heapscope::analysis
