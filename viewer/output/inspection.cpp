#include "output/inspection.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/graph/leaks.h"
#include "output/leaks.h"
#include "output/links.h"
#include "output/processes.h"
#include "output/trace_facts.h"
#include "output/why.h"
#include "support/units.h"

namespace heapscope::output {
namespace {

// A server's largest structure is often reached from several roots, and then appears under none of them.
std::string shared_holders_text(const analysis::MemoryGraph& graph, const analysis::Ownership& ownership) {
  constexpr uint64_t kMostHolders = 10;
  const analysis::Dominators& dominators = ownership.dominators;
  uint64_t total = 0;
  for (const trace::Block& block : graph.snapshot().blocks) total += block.size;
  std::vector<analysis::NodeId> holders;
  for (analysis::NodeId node = 0; node < graph.block_count(); ++node) {
    if (dominators.parent[node] == trace::kNoNode && dominators.retained_bytes[node] > total / kMostHolders &&
        ownership.verdicts.of[node] <= analysis::Verdict::kWeaklyHeld) {
      holders.push_back(node);
    }
  }
  std::ranges::sort(holders, std::greater(), [&](analysis::NodeId node) { return dominators.retained_bytes[node]; });
  std::string text;
  for (const analysis::NodeId node : holders) {
    const std::vector<analysis::EdgeId> path = ownership.paths.path_to(node);
    if (path.empty()) continue;
    text += fmt::format("{} is retained by the block at {}, which several holders share. One path to it:\n{}\n",
                        format_size(dominators.retained_bytes[node]), address_text(graph.block(node).address),
                        path_text(graph.catalog(), describe_path(graph, path), 2));
  }
  return text;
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
      text = why_text(reader, *roots, retention, kHolders) + '\n' + shared_holders_text(roots->graph, retention);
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
