#include "analysis/graph/field_search.h"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <span>

#include "analysis/graph/links.h"
#include "names/names.h"
#include "names/type_names.h"
#include "support/numbering.h"
#include "support/text.h"

namespace heapscope::analysis {
namespace {

using Steps = std::vector<std::string>;

// "Ship::crew[3].boss" gives "Ship", "crew" and "boss".
Steps steps_of(std::string_view path) {
  const std::string plain =
      absl::StrReplaceAll(without_indexes(names::without_arguments(path)),
                          {{"[*]", "."}, {std::string(trace::kCaptureStart), "."}, {"->", "."}, {"→", "."}});
  return absl::StrSplit(plain, absl::ByAnyChar(".: "), absl::SkipEmpty());
}

bool ends_with_steps(std::span<const std::string> steps, std::span<const std::string> patterns) {
  return steps.size() >= patterns.size() && std::ranges::equal(patterns, steps.last(patterns.size()),
                                                               [](const std::string& pattern, const std::string& step) {
                                                                 return glob_matches(pattern, step);
                                                               });
}

// An edge's path starts at its source, so its steps follow those of the source's name.
FieldTargets find_by_steps(const MemoryGraph& graph, std::span<const std::string> wanted) {
  const trace::Catalog& catalog = graph.catalog();
  enum Mention : uint8_t { kUnknown, kNo, kYes };
  std::vector<Mention> mentions(catalog.strings.size());  // of the last step, by a field
  const auto mentions_last = [&](trace::StringId field) {
    if (mentions[field] == kUnknown) {
      const auto is_last = [&](const std::string& step) { return glob_matches(wanted.back(), step); };
      mentions[field] = std::ranges::any_of(steps_of(catalog.text(field)), is_last) ? kYes : kNo;
    }
    return mentions[field] == kYes;
  };

  Numbering<std::string> fields;
  const auto matches = [&](NodeId from, trace::StringId field) {
    const std::string source = graph.is_frame(from) ? names::short_function(graph.name(from)) : graph.name(from);
    Steps steps = steps_of(source);
    std::string path;
    for (const std::string& step : steps_of(catalog.text(field))) {
      steps.push_back(step);
      path = join_fields(path, step);
      if (!ends_with_steps(steps, wanted)) continue;
      fields.add(join_to_source(names::short_type(source), path, graph.is_frame(from)));
      return true;
    }
    return false;
  };

  absl::flat_hash_map<std::pair<uint64_t, trace::StringId>, bool> known;  // by a type, or a root behind all types
  std::vector<bool> is_target(graph.block_count());
  for (NodeId from = 0; from < graph.node_count(); from++) {
    const uint64_t source = graph.is_root(from) ? catalog.types.size() + from : graph.type_id(from);
    for (const trace::Edge& edge : graph.edges_of(from)) {
      if (edge.to == from || graph.is_root(edge.to) || !mentions_last(edge.field)) continue;
      const auto [match, is_new] = known.try_emplace({source, trace::StringId{edge.field}});
      if (is_new) match->second = matches(from, edge.field);
      if (match->second) is_target[edge.to] = true;
    }
  }
  FieldTargets targets{.fields = fields.keys()};
  for (NodeId node = 0; node < graph.block_count(); node++) {
    if (is_target[node]) targets.nodes.push_back(node);
  }
  return targets;
}

}  // namespace

FieldTargets find_field_targets(const MemoryGraph& graph, std::string_view typed) {
  const Steps steps = steps_of(typed);
  // A path through several blocks is known by as much of its end as one edge has.
  for (size_t length = steps.size(); length > 0; --length) {
    FieldTargets targets = find_by_steps(graph, std::span(steps).last(length));
    if (!targets.nodes.empty()) return targets;
  }
  return {};
}

}  // namespace heapscope::analysis
