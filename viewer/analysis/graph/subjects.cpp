#include "analysis/graph/subjects.h"

#include <charconv>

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

std::vector<NodeId> subjects_in(const MemoryGraph& graph, const std::vector<bool>& types, std::string_view text) {
  std::vector<NodeId> nodes;
  for (NodeId node = 0; node < graph.block_count(); node++) {
    if (types[graph.exact_type_id(node)]) nodes.push_back(node);
  }
  if (!nodes.empty()) return nodes;
  if (const auto address = written_address(text)) {
    if (const NodeId node = graph.block_at(*address); node != kNoNode) nodes.push_back(node);
    return nodes;
  }
  for (NodeId root = graph.block_count(); root < graph.node_count(); root++) {
    if (!graph.edges_of(root).empty() && (text.empty() || names::names_type(text, graph.name(root))))
      nodes.push_back(root);
  }
  return nodes;
}

}  // namespace

std::vector<bool> types_named(const trace::Catalog& catalog, std::string_view text) {
  std::vector<bool> named(catalog.types.size());
  for (size_t id = 1; id < named.size() && !text.empty(); id++)
    named[id] = names::names_type(text, catalog.types[id].name);
  return named;
}

std::optional<Subjects> find_subjects(const trace::Reader& reader, const std::vector<size_t>& snapshots,
                                      const std::vector<bool>& types, std::string_view text) {
  for (const size_t snapshot : snapshots) {
    MemoryGraph graph(reader.catalog(), reader.load_snapshot(snapshot));
    std::vector<NodeId> nodes = subjects_in(graph, types, text);
    if (!nodes.empty()) return Subjects{snapshot, std::move(graph), std::move(nodes)};
  }
  return std::nullopt;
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
