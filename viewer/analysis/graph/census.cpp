#include "analysis/graph/census.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <tuple>

#include "analysis/events/allocations.h"
#include "analysis/graph/layout.h"
#include "analysis/graph/links.h"
#include "analysis/replay/totals.h"

namespace heapscope::analysis {
namespace {

void add_holders(const MemoryGraph& graph, std::vector<Population>& by_type) {
  const trace::Catalog& catalog = graph.catalog();
  // Each field stands for the first that differs from it in indexes alone.
  std::vector<trace::StringId> general(catalog.strings.size());
  absl::flat_hash_map<std::string, trace::StringId> first_with_name;

  // A holder is a type, or a root behind all types.
  absl::flat_hash_map<std::tuple<trace::TypeId, uint64_t, trace::StringId>, uint64_t> references;
  for (NodeId from = 0; from < graph.node_count(); from++) {
    const uint64_t holder = graph.is_root(from) ? catalog.types.size() + from : graph.type_id(from);
    for (const trace::Edge& edge : graph.edges_of(from)) {
      if (edge.to == from || !graph.may_own(from, edge) || !graph.keeps_alive(from, edge)) continue;
      trace::StringId& field = general[edge.field];
      if (field == 0 && edge.field != 0) {
        field = first_with_name.try_emplace(without_indexes(catalog.text(edge.field)), edge.field).first->second;
      }
      references[{graph.type_id(edge.to), holder, field}]++;
    }
  }
  for (const auto& [key, count] : references) {
    const auto [type, holder, field] = key;
    const std::string name = holder >= catalog.types.size() ? graph.name(holder - catalog.types.size())
                             : holder != 0                  ? catalog.types[holder].name
                                                            : "blocks without a type";
    by_type[type].holders.push_back({join_fields(name, without_indexes(catalog.text(field))), count});
  }
}

}  // namespace

std::vector<Population> take_census(const trace::Reader& reader, size_t snapshot) {
  const MemoryGraph graph(reader.catalog(), reader.load_snapshot(snapshot));
  std::vector<Population> populations(graph.catalog().types.size());
  std::vector<trace::TypeId> common_type(populations.size());
  for (NodeId node = 0; node < graph.block_count(); node++) {
    const trace::Block& block = graph.block(node);
    Population& population = populations[block.type];
    const trace::TypeId exact = graph.exact_type_id(node);
    common_type[block.type] = population.count == 0 || common_type[block.type] == exact ? exact : 0;
    population.type = block.type;
    population.count++;
    population.bytes += block.size;
    population.block_bytes += block.size + block.slack;
  }
  for (const trace::Spare& spare : graph.snapshot().spare) populations[spare.type].spare_bytes += spare.bytes;
  add_holders(graph, populations);

  Scope until_peak{.processes = std::vector<bool>(reader.catalog().processes.size())};
  until_peak.processes[graph.snapshot().info.process] = true;
  until_peak.to = totals(reader, until_peak).peak;
  for (const Group& group : group_allocations(reader, Calls(reader.catalog()), until_peak, GroupBy::kType)) {
    populations[group.key].count_at_peak = group.live.count;
  }

  std::erase_if(populations, [](const Population& population) { return population.count == 0; });
  for (Population& population : populations) {
    const trace::Type& type = graph.catalog().types[common_type[population.type]];
    population.instance_size = type.size;
    population.padding = padding_of(type);
    std::sort(population.holders.begin(), population.holders.end(), [](const Holder& a, const Holder& b) {
      return std::tie(b.references, a.name) < std::tie(a.references, b.name);
    });
  }
  std::stable_sort(populations.begin(), populations.end(),
                   [](const Population& a, const Population& b) { return a.bytes > b.bytes; });
  return populations;
}

}  // namespace heapscope::analysis
