#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include "names/names.h"
#include "output/exports/graphs.h"
#include "support/text.h"
#include "support/units.h"

namespace heapscope::output {
namespace {

constexpr std::string_view kDotHead =
    "digraph heapscope {\n  graph [fontname=sans];\n  node [shape=box, style=rounded, fontname=sans];\n  edge "
    "[fontname=sans];\n";

// Graphviz gives a meaning to backslashes and to entities, also within quotes.
std::string dot_label(std::string_view text) {
  constexpr size_t kLongestLabel = 200;
  return absl::StrReplaceAll(ellipsize(printable(text), kLongestLabel),
                             {{"\\", "\\\\"}, {"\"", "\\\""}, {"&", "&amp;"}});
}

std::string dot_node(const std::string& id, std::string_view name) {
  return fmt::format("  {} [label=\"{}\"];\n", id, dot_label(names::short_type(name)));
}

std::string dot_edge(const std::string& from, const std::string& to, const analysis::Link& link,
                     analysis::Remedy remedy = analysis::Remedy::kNone) {
  const bool weaken = remedy != analysis::Remedy::kNone;
  using trace::Strength;
  const bool is_weak = link.strength == Strength::kWeak || link.strength == Strength::kUnowned;
  const std::string label = fmt::format("{} ({}{})", link.field, analysis::strength_name(link.strength),
                                        link.repeats > 1 ? fmt::format(", {} times", format_count(link.repeats)) : "");
  return fmt::format("  {} -> {} [label=\" {}{}\", style={}{}];\n", from, to, dot_label(label),
                     weaken ? fmt::format("\\n {} this", analysis::remedy_name(remedy)) : "",
                     link.strength == Strength::kStrong ? "solid"
                     : is_weak                          ? "dashed"
                                                        : "dotted",
                     weaken ? ", color=red3, fontcolor=red3, penwidth=2" : "");
}

}  // namespace

void write_dot_cycles(OutputFile& file, std::span<const analysis::CycleGroup> cycles) {
  file.write(kDotHead);
  for (size_t index = 0; index < cycles.size(); ++index) {
    const analysis::CycleGroup& cycle = cycles[index];
    file.write(fmt::format("  subgraph cluster_{} {{\n  label=\"{}, {}\";\n", index,
                           counted(cycle.count, cycle.likely ? "likely retain cycle" : "retain cycle"),
                           format_size(cycle.held.bytes)));
    const auto id = [&](size_t link) { return fmt::format("n{}_{}", index, link % cycle.links.size()); };
    for (size_t link = 0; link < cycle.links.size(); ++link) {
      file.write(dot_node(id(link), cycle.links[link].from) +
                 dot_edge(id(link), id(link + 1), cycle.links[link],
                          link == cycle.advice.front().link ? cycle.advice.front().remedy : analysis::Remedy::kNone));
    }
    file.write("  }\n");
  }
  file.write(cycles.empty() ? "  none [label=\"No retain cycles\", shape=plain];\n}\n" : "}\n");
}

void write_dot_path(OutputFile& file, std::span<const analysis::Link> path) {
  const auto id = [](size_t link) { return fmt::format("n{}", link); };
  file.write(kDotHead);
  if (!path.empty()) file.write(dot_node(id(0), path[0].from));
  for (size_t link = 0; link < path.size(); ++link) {
    file.write(dot_node(id(link + 1), path[link].to) + dot_edge(id(link), id(link + 1), path[link]));
  }
  file.write("}\n");
}

}  // namespace heapscope::output
