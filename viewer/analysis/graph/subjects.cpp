#include "analysis/graph/subjects.h"

#include <algorithm>
#include <charconv>

#include "analysis/graph/field_search.h"
#include "analysis/graph/verdicts.h"
#include "names/brackets.h"
#include "names/names.h"
#include "support/text.h"

namespace heapscope::analysis {
namespace {

std::optional<uint64_t> written_address(std::string_view text) {
  if (!text.starts_with("0x")) return std::nullopt;
  uint64_t address = 0;
  const auto [end, error] = std::from_chars(text.data() + 2, text.data() + text.size(), address, 16);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(address) : std::nullopt;
}

std::vector<NodeId> instances_in(const MemoryGraph& graph, const std::vector<bool>& types) {
  std::vector<NodeId> nodes;
  for (NodeId node = 0; node < graph.block_count(); node++) {
    if (types[graph.exact_type_id(node)]) nodes.push_back(node);
  }
  return nodes;
}

std::vector<NodeId> roots_named(const MemoryGraph& graph, std::string_view text) {
  std::vector<NodeId> nodes;
  for (NodeId root = graph.block_count(); root < graph.node_count(); root++) {
    if (!graph.edges_of(root).empty() && names::names_type(text, graph.name(root))) nodes.push_back(root);
  }
  return nodes;
}

// The first of the snapshots for which `choose` fills in any nodes.
std::optional<Subjects> first_with(const trace::Reader& reader, const std::vector<size_t>& snapshots,
                                   const auto& choose) {
  for (const size_t snapshot : snapshots) {
    Subjects subjects{snapshot, MemoryGraph(reader.catalog(), reader.load_snapshot(snapshot))};
    choose(subjects);
    if (!subjects.nodes.empty()) return subjects;
  }
  return std::nullopt;
}

// Allocators reuse addresses. An address that was copied from a list of leaks refers to that leak, which is in its
// process's last snapshot.
std::optional<Subjects> find_block(const trace::Reader& reader, const std::vector<size_t>& snapshots,
                                   uint64_t address) {
  const auto choose = [&](Subjects& subjects) {
    if (const NodeId node = subjects.graph.block_at(address); node != kNoNode) subjects.nodes = {node};
  };
  std::optional<Subjects> found = first_with(reader, snapshots, choose);
  if (!found) return found;
  size_t last = found->snapshot;
  for (const size_t snapshot : snapshots) {
    if (reader.snapshots()[snapshot].process == reader.snapshots()[last].process) last = std::max(last, snapshot);
  }
  std::optional<Subjects> latest = last != found->snapshot ? first_with(reader, {last}, choose) : std::nullopt;
  return latest && is_leak(judge(latest->graph).of[latest->nodes[0]]) ? std::move(latest) : std::move(found);
}

}  // namespace

std::vector<bool> types_named(const trace::Catalog& catalog, std::string_view text) {
  std::vector<bool> named(catalog.types.size());
  for (size_t id = 1; id < named.size() && !text.empty(); id++)
    named[id] = names::names_type(text, catalog.types[id].name);
  return named;
}

std::vector<bool> storage_for(const trace::Catalog& catalog, std::string_view text) {
  std::vector<bool> found(catalog.types.size());
  for (size_t id = 1; id < found.size(); id++) {
    if (catalog.types[id].role != trace::TypeRole::kStorage) continue;
    const std::string_view name = catalog.types[id].name;
    for (size_t before = name.find('<'); before != names::kNowhere; before = name.find_first_of("<,", before + 1)) {
      const size_t begin = std::min(name.find_first_not_of(' ', before + 1), name.size());
      if (names::names_type(text, name.substr(begin, names::end_of_argument(name, begin) - begin))) found[id] = true;
    }
  }
  return found;
}

std::optional<Subjects> find_instances(const trace::Reader& reader, const std::vector<size_t>& snapshots,
                                       const std::vector<bool>& types) {
  return first_with(reader, snapshots,
                    [&](Subjects& subjects) { subjects.nodes = instances_in(subjects.graph, types); });
}

std::optional<Subjects> find_subjects(const trace::Reader& reader, const std::vector<size_t>& snapshots,
                                      std::string_view text) {
  if (const auto address = written_address(text)) return find_block(reader, snapshots, *address);
  const std::vector<bool> types = types_named(reader.catalog(), text);
  return first_with(reader, snapshots, [&](Subjects& subjects) {
    const MemoryGraph& graph = subjects.graph;
    subjects.nodes = instances_in(graph, types);
    if (subjects.nodes.empty()) subjects.nodes = roots_named(graph, text);
    if (!subjects.nodes.empty()) return;
    FieldTargets targets = find_field_targets(graph, text);
    subjects.nodes = std::move(targets.nodes);
    subjects.fields = std::move(targets.fields);
    if (subjects.nodes.empty() && std::ranges::count(types, true) == 0)
      subjects.nodes = instances_in(graph, storage_for(graph.catalog(), text));
  });
}

Subjects all_roots(const trace::Reader& reader, size_t snapshot) {
  Subjects roots{snapshot, MemoryGraph(reader.catalog(), reader.load_snapshot(snapshot))};
  roots.nodes = roots_named(roots.graph, "*");
  return roots;
}

std::string type_suggestion(const trace::Catalog& catalog, std::string_view typed) {
  std::vector<std::string_view> names;
  for (const trace::Type& type : catalog.types) {
    const std::string_view name = type.name;
    names.push_back(name.substr(name.substr(0, name.find('<')).find_last_of(".:") + 1));
  }
  const std::string hint = suggestion(typed, names);
  return hint.empty() ? "; 'heapscope allocations --by type' lists the types" : hint;
}

}  // namespace heapscope::analysis
