#include "analysis/graph/overdue.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "analysis/graph/leak_groups.h"
#include "analysis/graph/root_paths.h"

namespace heapscope::analysis {
namespace {

// By node: whether the roots would reach it without the overdue objects. Those that they hold directly are included.
std::vector<bool> reach_up_to(const MemoryGraph& graph, const absl::flat_hash_map<NodeId, trace::StackId>& overdue) {
  std::vector<bool> is_reached(graph.node_count());
  std::vector<NodeId> queue;
  for (NodeId root = graph.block_count(); root < graph.node_count(); root++) queue.push_back(root);
  graph.search(queue, [&](NodeId from, const trace::Edge& edge) {
    if (is_reached[edge.to] || !graph.keeps_alive(from, edge)) return false;
    is_reached[edge.to] = true;
    return !overdue.contains(edge.to);
  });
  return is_reached;
}

}  // namespace

void OverdueGroups::add(const MemoryGraph& graph, const Verdicts& verdicts, size_t snapshot, bool is_judged) {
  const trace::SnapshotInfo& info = graph.snapshot().info;
  const auto may_count = [&](NodeId node) {
    const Verdict verdict = verdicts.of[node];
    return is_in_use(verdict) || verdict == Verdict::kIgnored || (!is_judged && is_leak(verdict));
  };
  absl::flat_hash_map<NodeId, trace::StackId> expectations;
  std::vector<NodeId> objects;
  for (const trace::OverdueObject& object : info.overdue) {
    const NodeId node = graph.block_at(object.address);
    if (node == kNoNode || !may_count(node)) {
      seen_.emplace(info.process, object.number);
    } else if (expectations.emplace(node, object.stack).second) {
      objects.push_back(node);
    }
  }
  if (objects.empty()) return;

  // An object that only another overdue one holds is part of that one's finding, since one fix ends both.
  const std::vector<bool> is_reached = reach_up_to(graph, expectations);
  std::ranges::sort(objects, {}, [&](NodeId node) { return std::pair(!is_reached[node], graph.block(node).number); });
  const RootPaths paths(graph);
  const TestsOfNodes tests(tests_, graph.snapshot(), [&] { return objects; });
  const auto is_new = [&](NodeId node) { return seen_.emplace(info.process, graph.block(node).number).second; };
  for (const NodeId object : objects) {
    if (!is_new(object)) continue;
    const trace::Block& block = graph.block(object);
    const trace::StackId expectation = stacks_.first_like(expectations[object]);
    std::vector<Link> path = paths.links_to(object);
    const auto [index, is_first] =
        group_by_kind_.insert(std::tuple(block.type, expectation, ring_shape(path, false), tests.of(object)));
    if (is_first) {
      const Example example{snapshot, info.process, object, block.address, block.number};
      groups_.push_back(
          {0, {}, block.type, block.stack, expectation, std::move(path), example, {tests.test(tests.of(object))}});
    }
    std::vector<NodeId> held = {object};
    graph.search(held, [&](NodeId from, const trace::Edge& edge) {
      return !is_reached[edge.to] && graph.keeps_alive(from, edge) && may_count(edge.to) && is_new(edge.to);
    });
    groups_[index].count++;
    for (const NodeId node : held) {
      const Amount amount{1, graph.block(node).size};
      groups_[index].held += amount;
      if (is_judged) (verdicts.of[node] == Verdict::kIgnored ? were_ignored_ : were_reachable_) += amount;
    }
  }
}

void OverdueGroups::add_earlier(const trace::Reader& reader, const std::vector<size_t>& judged) {
  std::vector<size_t> judged_of(reader.catalog().processes.size());
  for (const size_t index : judged) judged_of[reader.snapshots()[index].process] = index;
  for (size_t index = reader.snapshots().size(); index-- > 0;) {
    const trace::SnapshotInfo& info = reader.snapshots()[index];
    const auto is_seen = [&](const trace::OverdueObject& object) {
      return seen_.contains({info.process, object.number});
    };
    if (index >= judged_of[info.process] || std::ranges::all_of(info.overdue, is_seen)) continue;
    const JudgedSnapshot earlier(reader, index);
    add(earlier.graph, earlier.verdicts, index, false);
  }
}

void OverdueGroups::move_into(Leaks& leaks) {
  std::ranges::stable_sort(groups_, std::greater(), [](const OverdueGroup& group) { return group.held.bytes; });
  leaks.overdue = std::move(groups_);
  leaks.reachable -= were_reachable_;
  leaks.ignored -= were_ignored_;
}

}  // namespace heapscope::analysis
