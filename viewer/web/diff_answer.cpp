#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "analysis/events/diff.h"
#include "output/diff.h"
#include "support/numbering.h"
#include "support/text.h"
#include "support/units.h"
#include "web/answer.h"
#include "web/event_answers.h"

namespace heapscope::web {
namespace {

constexpr size_t kMostDiffRows = 5000;
constexpr size_t kMostDiffNodes = 40'000;

// The nodes with the largest share of any figure, in the tree's order. No node outranks its parent.
std::vector<uint32_t> heaviest_diff_nodes(const std::vector<analysis::DiffNode>& tree) {
  const auto share = [](const analysis::Figures& part, const analysis::Figures& whole) {
    return std::max(
        {part.allocated.bytes / (whole.allocated.bytes + 1.0), part.allocated.count / (whole.allocated.count + 1.0),
         part.persistent.bytes / (whole.persistent.bytes + 1.0), part.at_peak.bytes / (whole.at_peak.bytes + 1.0)});
  };
  std::vector<double> shares;
  shares.reserve(tree.size());
  for (const auto& node : tree)
    shares.push_back(std::max(share(node.before, tree[0].before), share(node.after, tree[0].after)));
  std::vector<uint32_t> kept(tree.size());
  std::iota(kept.begin(), kept.end(), 0);
  if (kept.size() <= kMostDiffNodes) return kept;
  std::nth_element(kept.begin(), kept.begin() + kMostDiffNodes, kept.end(),
                   [&](uint32_t a, uint32_t b) { return std::tie(shares[b], a) < std::tie(shares[a], b); });
  kept.resize(kMostDiffNodes);
  std::sort(kept.begin(), kept.end());
  return kept;
}

}  // namespace

std::string diff_answer(const trace::Reader& before, const trace::Reader& after) {
  const analysis::Diff diff = analysis::diff(before, after, analysis::DiffTree::kWith);
  const analysis::Calls calls(after.catalog());
  Answer answer(calls);
  std::vector<std::string> notes;
  answer.column("files", std::vector{&before, &after}, [&](const trace::Reader* reader) {
    const std::string_view name = base_name(reader->path());
    if (reader->catalog().settings.sample_bytes != 0)
      notes.push_back(fmt::format("{} is sampled, so its figures are estimates.", name));
    if (!reader->incomplete_reason().empty())
      notes.push_back(fmt::format("{} is incomplete: {}.", name, reader->incomplete_reason()));
    return page_text(name);
  });
  output::write_diff(answer.results, diff, kMostDiffRows);

  const std::vector<uint32_t> kept = heaviest_diff_nodes(diff.tree);
  Numbering<uint32_t> names;
  answer.objects("tree", kept, [&](uint32_t index) {
    const analysis::DiffNode& node = diff.tree[index];
    answer.field("parent", std::lower_bound(kept.begin(), kept.end(), node.parent) - kept.begin())
        .field("name", names.add(node.name));
    output::write_both_runs(answer, node.before, node.after);
  });
  answer.column("names", names.keys(), [&](uint32_t name) { return page_text(diff.names[name]); });
  if (kept.size() < diff.tree.size()) {
    notes.push_back(
        fmt::format("{} are counted with their callers.", counted(diff.tree.size() - kept.size(), "light call")));
  }
  if (std::max(diff.types.size(), diff.functions.size()) > kMostDiffRows) {
    notes.push_back(fmt::format("Tables list the {} largest changes.", format_count(kMostDiffRows)));
  }
  answer.lines("notes", notes);
  return answer.close();
}

}  // namespace heapscope::web
