#include "analysis/graph/leak_groups.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "analysis/graph/root_paths.h"

namespace heapscope::analysis {

namespace {

// A runtime with a collector takes its objects from arenas and free lists, so their blocks have no stack or that of an
// earlier use. The newest of an object's own storage is the better witness.
NodeId dated_part(const MemoryGraph& graph, NodeId node) {
  NodeId newest = node;
  if (graph.counts(node) == nullptr) return newest;
  for (const trace::Edge& edge : graph.edges_of(node)) {
    if ((edge.flags & trace::kTraced) == 0 || edge.strength != trace::Strength::kStrong) continue;
    const trace::Block& part = graph.block(edge.to);
    if (graph.counts(edge.to) == nullptr && !is_walked(part) && !was_allocated_before(part, graph.block(newest)))
      newest = edge.to;
  }
  return newest;
}

// The stack of the cycle's first object that has one.
trace::StackId stack_of(const MemoryGraph& graph, const Cycle& cycle) {
  trace::StackId stack = graph.block(graph.edge(cycle.ring.back()).to).stack;
  for (size_t step = 0; stack == 0 && step < cycle.ring.size(); ++step)
    stack = graph.block(graph.edge(cycle.ring[step]).to).stack;
  return stack;
}

}  // namespace

struct LeakGroups::Judged {
  const MemoryGraph& graph;
  const Verdicts& verdicts;
  size_t snapshot;
  AlikeStacks& stacks;
  const TestsOfNodes tests;
  std::optional<RootPaths> paths;  // found only if something is weakly held or self-owned
  absl::flat_hash_map<std::pair<NodeId, trace::TypeId>, uint32_t> group_by_holder;

  Link link_ending_in(EdgeId edge) {
    if (!paths) paths.emplace(graph);
    return paths->link_ending_in(edge);
  }
  // A cycle cannot be older than its youngest object, while its oldest may be one that all tests share.
  TestId test_of(const Cycle& cycle) const {
    std::pair<trace::BlockNumber, TestId> youngest;
    for (const EdgeId id : cycle.ring) {
      const NodeId node = dated_part(graph, graph.edge(id).to);
      if (const TestId test = tests.of(node)) youngest = std::max(youngest, {graph.block(node).number, test});
    }
    return youngest.second;
  }
  Amount amount(NodeId node) const { return {1, graph.block(node).size}; }
  Site site(NodeId node) const {
    return {stacks.first_like(graph.block(dated_part(graph, node)).stack), graph.block(node).type};
  }
  Example example(NodeId node) const {
    return {snapshot, graph.snapshot().info.process, node, graph.block(node).address, graph.block(node).number};
  }
};

namespace {

// Lists a ring's ids, by which rings can be compared without building their texts.
void list_numbers(const MemoryGraph& graph, const Cycle& cycle, std::vector<uint32_t>& numbers) {
  numbers.assign(1, cycle.likely);
  for (const EdgeId id : cycle.ring) {
    const trace::Edge& edge = graph.edge(id);
    numbers.insert(numbers.end(), {edge.field, edge.offset, graph.type_id(edge.to)});
  }
}

uint64_t links_around(const std::vector<Link>& links) {
  uint64_t length = 0;
  for (const Link& link : links) length += link.repeats;
  return length;
}

// The side table of an object that is still there is only part of that object's cost.
bool outlives_its_object(const MemoryGraph& graph, NodeId table) {
  const std::span<const trace::Edge> edges = graph.edges_of(table);
  return !graph.has_strong_owner(table) && std::none_of(edges.begin(), edges.end(), [&](const trace::Edge& edge) {
    return graph.counts(edge.to) != nullptr && !graph.is_deinitialised(edge.to);
  });
}

template <typename Group>
void sort_by_bytes(std::vector<Group>& groups) {
  std::stable_sort(groups.begin(), groups.end(),
                   [](const Group& a, const Group& b) { return a.held.bytes > b.held.bytes; });
}

}  // namespace

std::string ring_shape(const std::vector<Link>& links, bool likely) {
  std::set<std::string> shapes;
  for (const Link& link : links) shapes.insert(link.shape());
  std::string shape = likely ? "?" : "!";
  for (const std::string& one : shapes) shape += one;
  return shape;
}

CycleGroup describe_cycle(const MemoryGraph& graph, const Cycle& cycle) {
  CycleGroup group{.likely = cycle.likely, .links = describe_path(graph, cycle.ring)};
  group.length = links_around(group.links);
  group.stack = stack_of(graph, cycle);
  return group;
}

void LeakGroups::add(const MemoryGraph& graph, const Verdicts& verdicts, size_t snapshot) {
  const auto leaked_objects = [&] {
    std::vector<NodeId> nodes;
    for (NodeId node = 0; node < graph.block_count(); node++) {
      if (verdicts.of[node] == Verdict::kInCycle || verdicts.of[node] == Verdict::kLost)
        nodes.push_back(dated_part(graph, node));
    }
    return nodes;
  };
  Judged judged{graph, verdicts, snapshot, stacks_, {tests_, graph.snapshot(), leaked_objects}};
  leaks_.advisor.learn(graph, verdicts);
  const auto place_of_cycle = add_cycles(judged);
  const std::vector<uint32_t> group_of_self_owned = add_self_owned(judged);
  for (NodeId node = 0; node < graph.block_count(); node++) {
    switch (verdicts.of[node]) {
      case Verdict::kReachable:
        leaks_.reachable += judged.amount(node);
        break;
      case Verdict::kSelfOwned:
        leaks_.reachable += judged.amount(node);
        leaks_.self_owned[group_of_self_owned[verdicts.cause[node]]].held += judged.amount(node);
        break;
      case Verdict::kWeaklyHeld:
        add_weakly_held(judged, node);
        break;
      case Verdict::kInCycle:
      case Verdict::kHeldByCycle: {
        const auto [group, origin] = place_of_cycle[verdicts.cause[node]];
        leaks_.cycles[group].held += judged.amount(node);
        leaks_.cycles[group].origins[origin].held += judged.amount(node);
        break;
      }
      case Verdict::kLost:
      case Verdict::kHeldByLost:
        add_lost(judged, node);
        break;
      case Verdict::kInherited:
        leaks_.inherited += judged.amount(node);
        break;
      case Verdict::kRuntimeOwned:
        leaks_.runtime_owned += judged.amount(node);
        break;
      case Verdict::kIgnored:
        leaks_.ignored += judged.amount(node);
        break;
      case Verdict::kGarbage:
        leaks_.garbage += judged.amount(node);
        break;
    }
  }
}

std::vector<std::pair<uint32_t, uint32_t>> LeakGroups::add_cycles(const Judged& judged) {
  absl::flat_hash_map<std::vector<uint32_t>, uint32_t> known;
  std::vector<uint32_t> numbers;
  std::vector<std::pair<uint32_t, uint32_t>> groups;
  groups.reserve(judged.verdicts.cycles.size());
  for (const Cycle& cycle : judged.verdicts.cycles) {
    list_numbers(judged.graph, cycle, numbers);
    numbers.push_back(judged.test_of(cycle));
    const auto [entry, is_new] = known.try_emplace(numbers);
    if (is_new) entry->second = cycle_group(judged, cycle, numbers.back());
    leaks_.cycles[entry->second].count++;
    groups.emplace_back(entry->second, cycle_origin(judged, cycle, entry->second));
  }
  return groups;
}

std::vector<uint32_t> LeakGroups::add_self_owned(Judged& judged) {
  absl::flat_hash_map<std::vector<uint32_t>, uint32_t> known;
  std::vector<uint32_t> numbers, groups;
  for (const Cycle& cycle : judged.verdicts.self_owned) {
    list_numbers(judged.graph, cycle, numbers);
    const auto [entry, is_new] = known.try_emplace(numbers);
    if (is_new) {
      std::vector<Link> links = describe_path(judged.graph, cycle.ring);
      const auto [same, is_new_shape] = self_owned_by_shape_.insert(ring_shape(links, false));
      if (is_new_shape) {
        const Example example = judged.example(links.front().from_node);
        leaks_.self_owned.push_back({0, {}, std::move(links), judged.link_ending_in(cycle.pointer), example});
      }
      entry->second = same;
    }
    leaks_.self_owned[entry->second].count++;
    groups.push_back(entry->second);
  }
  return groups;
}

uint32_t LeakGroups::cycle_group(const Judged& judged, const Cycle& cycle, TestId test) {
  CycleGroup group = describe_cycle(judged.graph, cycle);
  const auto [index, is_new] = cycle_by_shape_.insert({ring_shape(group.links, cycle.likely), test});
  if (is_new) {
    group.example = judged.example(group.links.front().from_node);
    group.provenance.test = judged.tests.test(test);
    leaks_.cycles.push_back(std::move(group));
  }
  return index;
}

uint32_t LeakGroups::cycle_origin(const Judged& judged, const Cycle& cycle, uint32_t group) {
  std::vector<Site> sites;
  sites.reserve(cycle.ring.size());
  for (const EdgeId id : cycle.ring) sites.push_back(judged.site(judged.graph.edge(id).to));
  std::sort(sites.begin(), sites.end());
  sites.erase(std::unique(sites.begin(), sites.end()), sites.end());
  std::vector<CycleOrigin>& origins = leaks_.cycles[group].origins;
  const auto [entry, is_new] = origin_by_sites_.try_emplace(std::pair(group, std::move(sites)), origins.size());
  const NodeId oldest = judged.graph.edge(cycle.ring.back()).to;
  if (is_new)
    origins.push_back(
        {entry->first.second, 0, {}, judged.stacks.first_like(stack_of(judged.graph, cycle)), judged.example(oldest)});
  origins[entry->second].count++;
  return entry->second;
}

void LeakGroups::add_lost(const Judged& judged, NodeId node) {
  const NodeId head = judged.verdicts.cause[node];
  const uint64_t head_size = distinguishing_size(judged.graph.block(head)),
                 size = distinguishing_size(judged.graph.block(node));
  const TestId test = judged.tests.of(dated_part(judged.graph, head));
  const auto [index, is_new] = lost_by_head_.insert({judged.site(head), head_size, test});
  if (is_new) {
    const auto [stack, type] = judged.site(head);
    LostGroup& group =
        leaks_.lost.emplace_back(LostGroup{.stack = stack, .type = type, .parts = {{stack, type, {}, head_size}}});
    part_by_site_[{index, {stack, type}, head_size}] = 0;
    group.example = judged.example(head);
    group.provenance.test = judged.tests.test(test);
    if (const trace::Counts* counts = judged.graph.counts(head)) {
      group.unreleased = counts->strong - std::min(counts->strong, judged.graph.strong_owners(head));
    }
  }
  LostGroup& group = leaks_.lost[index];
  group.structures += node == head;
  group.held += judged.amount(node);
  const auto [part, is_new_part] =
      part_by_site_.try_emplace(std::tuple(index, judged.site(node), size), group.parts.size());
  if (is_new_part) group.parts.push_back({judged.site(node).first, judged.site(node).second, {}, size});
  group.parts[part->second].blocks += judged.amount(node);
}

void LeakGroups::add_weakly_held(Judged& judged, NodeId node) {
  const MemoryGraph& graph = judged.graph;
  const EdgeId holder = judged.verdicts.cause[node];
  const NodeId top = graph.edge(holder).to;
  const bool side_table = graph.has_role(top, trace::TypeRole::kSideTable);
  if (side_table ? !outlives_its_object(graph, top) : !graph.is_deinitialised(top)) {
    leaks_.reachable += judged.amount(node);
    return;
  }
  const auto [known, is_new_holder] =
      judged.group_by_holder.try_emplace(std::pair(graph.source_of(holder), graph.type_id(top)));
  if (is_new_holder) {
    Link link = judged.link_ending_in(holder);
    const auto [index, is_new] = weakly_held_by_holder_.insert(link.shape());
    if (is_new)
      leaks_.weakly_held.push_back({graph.type_id(top), side_table, {}, std::move(link), judged.example(top)});
    known->second = index;
  }
  leaks_.weakly_held[known->second].held += judged.amount(node);
}

Leaks LeakGroups::take() {
  for (LostGroup& group : leaks_.lost) {
    std::stable_sort(group.parts.begin() + 1, group.parts.end(),
                     [](const LostPart& a, const LostPart& b) { return a.blocks.bytes > b.blocks.bytes; });
  }
  for (CycleGroup& group : leaks_.cycles) group.advice = leaks_.advisor.advise(*catalog_, group.links);
  sort_by_bytes(leaks_.cycles);
  sort_by_bytes(leaks_.self_owned);
  sort_by_bytes(leaks_.lost);
  sort_by_bytes(leaks_.weakly_held);
  return std::move(leaks_);
}

}  // namespace heapscope::analysis
