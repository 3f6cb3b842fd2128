#include "analysis/graph/census.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <future>
#include <tuple>

#include "analysis/events/allocations.h"
#include "analysis/graph/dominator_groups.h"
#include "analysis/graph/layout.h"
#include "analysis/graph/links.h"
#include "analysis/replay/totals.h"
#include "names/names.h"

namespace heapscope::analysis {
namespace {

std::string holder_name(const MemoryGraph& graph, const Calls& calls, NodeId node, std::string_view field) {
  if (graph.is_root(node) || graph.type_id(node) != 0)
    return join_to_source(graph.name(node), field, graph.is_frame(node));
  const FunctionId function = calls.responsible(graph.block(node).stack).function;
  return function == 0 ? join_fields("blocks without a type", field)
                       : "blocks from " + names::short_function(calls.function_name(function));
}

void add_holders(const MemoryGraph& graph, const Calls& calls, const BlockKinds& kinds,
                 std::vector<Population>& by_kind) {
  struct References {
    NodeId example;
    uint64_t count = 0;
  };
  FieldClasses fields(graph.catalog());
  absl::flat_hash_map<std::tuple<BlockCategoryId, BlockCategoryId, uint32_t>, References> found;  // to, from, field
  for (NodeId from = 0; from < graph.node_count(); from++) {
    for (const trace::Edge& edge : graph.edges_of(from)) {
      if (edge.to == from || !graph.may_own(from, edge) || !graph.keeps_alive(from, edge)) continue;
      found.try_emplace({kinds.of(edge.to), kinds.of(from), fields.of(edge.field)}, References{from})
          .first->second.count++;
    }
  }
  for (const auto& [key, references] : found) {
    by_kind[std::get<0>(key)].holders.push_back(
        {holder_name(graph, calls, references.example, fields.name(std::get<2>(key))), references.count});
  }
}

// By the key of a category.
absl::flat_hash_map<uint64_t, uint64_t> counts_at_peak(const trace::Reader& reader, const Calls& calls,
                                                       trace::ProcessId process) {
  Scope until_peak{.processes = std::vector<bool>(reader.catalog().processes.size())};
  until_peak.processes[process] = true;
  until_peak.to = totals(reader, until_peak).peak;
  absl::flat_hash_map<uint64_t, uint64_t> counts;
  for (const Group& group : group_allocations(reader, calls, until_peak, GroupBy::kCategory))
    counts[group.key] = group.live.count;
  return counts;
}

}  // namespace

std::vector<Population> take_census(const trace::Reader& reader, const Calls& calls, size_t snapshot) {
  const MemoryGraph graph(reader.catalog(), reader.load_snapshot(snapshot));
  const BlockKinds kinds(graph, calls);
  auto retaining =
      std::async([&] { return retained_by_kind(graph, find_ownership(reader, graph, snapshot).dominators, kinds); });
  std::vector<Population> populations(kinds.all().size());
  std::vector<trace::TypeId> common_type(populations.size());
  for (NodeId node = 0; node < graph.block_count(); node++) {
    const trace::Block& block = graph.block(node);
    const BlockCategoryId kind = kinds.of(node);
    Population& population = populations[kind];
    const trace::TypeId exact = graph.exact_type_id(node);
    common_type[kind] = population.count == 0 || common_type[kind] == exact ? exact : 0;
    population.type = block.type;
    population.count++;
    population.has_walked_blocks |= is_walked(block);
    population.bytes += block.size;
    population.block_bytes += block.size + block.slack;
  }
  add_holders(graph, calls, kinds, populations);
  absl::flat_hash_map<uint64_t, uint64_t> spare_bytes,
      at_peak = counts_at_peak(reader, calls, graph.snapshot().info.process);
  for (const trace::Spare& spare : graph.snapshot().spare) spare_bytes[spare.type] += spare.bytes;

  const std::vector<uint64_t> retained = retaining.get();
  for (BlockCategoryId kind = 0; kind < populations.size(); kind++) {
    Population& population = populations[kind];
    const uint64_t category = kinds[kind].category;
    if (population.type == 0) population.function = category - kFunctionCategory;
    population.retained_bytes = retained[kind];
    population.count_at_peak = at_peak[category];
    population.spare_bytes = spare_bytes[category];
    const trace::Type& type = graph.catalog().types[common_type[kind]];
    population.instance_size = type.size;
    population.padding = padding_of(type);
    std::sort(population.holders.begin(), population.holders.end(), [](const Holder& a, const Holder& b) {
      return std::tie(b.references, a.name) < std::tie(a.references, b.name);
    });
  }
  std::stable_sort(populations.begin(), populations.end(), [](const Population& a, const Population& b) {
    return std::tie(b.bytes, a.type, a.function) < std::tie(a.bytes, b.type, b.function);
  });
  return populations;
}

}  // namespace heapscope::analysis
