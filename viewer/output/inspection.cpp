#include "output/inspection.h"

#include <fmt/core.h>

#include "analysis/graph/growth_ledger.h"
#include "analysis/graph/largest_structures.h"
#include "analysis/graph/leaks.h"
#include "output/leaks.h"
#include "output/links.h"
#include "output/processes.h"
#include "output/trace_facts.h"
#include "output/why.h"
#include "output/writers/table.h"
#include "support/units.h"

namespace heapscope::output {
namespace {

// A root's name may say little, as `main` does, and what several roots share appears under none of them.
std::string largest_structures_text(const analysis::MemoryGraph& graph, const analysis::Ownership& ownership) {
  constexpr size_t kMostStructures = 3;
  std::string text;
  for (const analysis::NodeId node : analysis::largest_structures(graph, ownership, kMostStructures)) {
    text += fmt::format("{} hangs from the block at {}:\n{}\n", format_size(ownership.dominators.retained_bytes[node]),
                        address_text(graph.block(node).address),
                        path_text(graph.catalog(), describe_path(graph, ownership.paths.path_to(node)), 2));
  }
  return text;
}

// The owners that `growth` would name. They also divide what several roots share, but take a second search of the
// graph.
std::string largest_holders_text(const analysis::MemoryGraph& graph) {
  constexpr size_t kMostHolders = 3, kQuickBlocks = 2'000'000;
  if (graph.block_count() > kQuickBlocks) return "";
  std::vector<analysis::OwnerGrowth> owners = analysis::growth_by_owner(nullptr, graph);
  std::erase_if(owners, [](const analysis::OwnerGrowth& owner) { return !owner.root; });
  Table table({{}, {.align = Table::kLeft}}, 2);
  for (const analysis::OwnerGrowth& owner : first_rows(owners, kMostHolders))
    table.add_row({format_size(owner.net_bytes), type_text(owner.name) + (owner.is_guess ? " (a guess)" : "")});
  return table.empty() ? "" : "Largest holders, with each shared block counted for one:\n" + table.text() + '\n';
}

}  // namespace

std::string inspection_text(const trace::Reader& reader) {
  constexpr size_t kHolders = 8, kLeaks = 3;
  std::string text;
  if (!reader.snapshots().empty()) {
    const size_t last = reader.snapshots().size() - 1;
    const std::optional<analysis::Subjects> roots =
        analysis::find_subjects(reader, {last}, analysis::types_named(reader.catalog(), ""), "");
    analysis::TraceLeaks leaks;
    if (roots) {
      const analysis::Retention retention(reader, *roots);
      text = why_text(reader, *roots, retention, kHolders) + '\n' + largest_structures_text(roots->graph, retention);
      text += largest_holders_text(roots->graph);
      leaks = {analysis::group_leaks(roots->graph, retention.verdicts, last), {last}};
    } else {
      leaks = analysis::find_leaks_in(reader, {last});
    }
    text += leaks_text(reader, analysis::Calls(reader.catalog()), leaks, kLeaks, 1);
  }
  for (const std::string& spot : blind_spots(reader, {})) text += spot + '\n';
  const size_t snapshots = reader.snapshots().size();
  return text + fmt::format("Next: {}\n", command_line(snapshots == 0   ? "resident"
                                                       : snapshots == 1 ? "objects"
                                                                        : "growth",
                                                       reader));
}

}  // namespace heapscope::output
