#include "output/holders.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "analysis/events/allocations.h"
#include "analysis/graph/snapshot_choice.h"
#include "names/names.h"
#include "output/findings.h"
#include "output/links.h"
#include "output/writers/table.h"
#include "support/numbering.h"
#include "support/text.h"
#include "support/units.h"

namespace heapscope::output {
namespace {

using analysis::DominatorGroup;

class HolderRows {
 public:
  explicit HolderRows(const HolderTree& tree) : tree_(tree), graph_(tree.graph), kinds_(tree.graph, tree.calls) {}

  std::string text(std::optional<size_t> rows) const {
    // Chains and repeats take up groups that get no row.
    constexpr size_t kScreen = 20, kSpareGroups = 2000;
    constexpr uint64_t kSmallestShare = 1000, kShareWithSharers = 10;  // one part in so many
    uint64_t total = 0;
    for (const analysis::BlockCategory& kind : kinds_.all()) total += kind.total.bytes;
    const size_t limit = std::min(rows.value_or(kScreen), SIZE_MAX - kSpareGroups);
    const std::vector<DominatorGroup> groups = group_dominators(graph_, tree_.ownership, kinds_, limit + kSpareGroups);

    Table table(
        {{"Retained"}, {"Share"}, {"Blocks"}, {"Holder, and below it what only that keeps alive", Table::kLeft}});
    uint64_t rest = total;
    bool has_guess = false;
    for (const analysis::Branch& branch : heaviest_branches(groups, limit, rows ? 0 : total / kSmallestShare)) {
      const DominatorGroup& group = groups[branch.group];
      const std::string indent(2 * size_t{branch.indent}, ' ');
      if (branch.skipped > 0) table.add_row({"", "", "", indent + fmt::format("… through {} more …", branch.skipped)});
      table.add_row({format_size(group.retained_bytes), format_percent(group.retained_bytes, total),
                     graph_.is_root(group.example) ? "" : format_count(group.own.count), fitted(indent, label(group))});
      if (!group.sharers.empty() && (rows || group.retained_bytes >= total / kShareWithSharers))
        table.add_detail(fitted(indent + "  ", sharers_text(group)));
      if (branch.indent == 0) rest -= group.retained_bytes;
      has_guess |= group.is_guess;
    }
    if (rest > 0)
      table.add_row({format_size(rest), format_percent(rest, total), "", "(smaller holders; --top N shows more)"});
    if (table.empty()) return "";
    return table.text() +
           (has_guess ? "? is a guess: what leads there is a word that only looks like a pointer.\n" : "");
  }

  void write(JsonWriter& json, size_t limit) const {
    ResultWriter out(json, graph_.catalog());
    json.objects("tree", group_dominators(graph_, tree_.ownership, kinds_, limit), [&](const DominatorGroup& group) {
      group.parent == DominatorGroup::kTop ? json.key("parent").null() : json.field("parent", group.parent);
      json.field("field", group.field).field("type", graph_.type(group.example).name);
      if (graph_.is_root(group.example)) {
        json.field("root", graph_.name(group.example));
      } else {
        const trace::Block& block = graph_.block(group.example);
        if (block.type == 0 && block.stack != 0)
          json.field("function", group_name(tree_.calls, analysis::GroupBy::kStack, block.stack));
        json.field("address", address_text(block.address)).field("count", group.own.count);
      }
      json.field("bytes", group.own.bytes).field("retained_bytes", group.retained_bytes);
      json.field("verdict", analysis::verdict_name(verdict_of(group))).field("guess", group.is_guess);
      write_links(out, "shared_by", group.sharers);
    });
  }

 private:
  analysis::Verdict verdict_of(const DominatorGroup& group) const { return tree_.ownership.verdicts.of[group.example]; }

  // A table would take the indentation for the gap before a remark, and cut the text there.
  static std::string fitted(const std::string& indent, const std::string& text) {
    constexpr size_t kFigures = 32, kNarrowest = 24;
    return indent +
           ellipsize(text, std::max(line_width() - std::min(line_width(), kFigures + indent.size()), kNarrowest));
  }

  std::string label(const DominatorGroup& group) const {
    const analysis::NodeId node = group.example;
    if (graph_.is_root(node)) {
      const std::string name = graph_.name(node);
      if (graph_.is_frame(node)) return printable(names::short_function(name)) + " (on the stack)";
      return type_text(name) + (graph_.type_id(node) != 0 ? ": " + type_text(graph_.type(node).name) : "");
    }
    std::string text = group.is_guess ? "? " : "";
    if (!group.field.empty()) text += printable(group.field) + ": ";
    text += category_text(tree_.calls, kinds_[group.kind].category);
    // Only its address identifies a block that has neither a stack nor a type.
    if (is_walked(graph_.block(node)) && graph_.block(node).stack == 0 && graph_.type_id(node) == 0)
      text += (group.own.count > 1 ? ", such as " : " at ") + address_text(graph_.block(node).address);
    if (group.parent == DominatorGroup::kTop && verdict_of(group) != analysis::Verdict::kReachable)
      text += fmt::format(" ({})", analysis::verdict_name(verdict_of(group)));
    return text;
  }

  std::string sharers_text(const DominatorGroup& group) const {
    const std::vector<std::string> names = sharer_names(tree_.calls, graph_, group);
    return fmt::format("({} {})", names.size() > 1 ? "shared by" : "shared; reached from", fmt::join(names, ", "));
  }

  const HolderTree& tree_;
  const analysis::MemoryGraph& graph_;
  const analysis::BlockKinds kinds_;
};

bool is_largest(const trace::Reader& reader, size_t snapshot) { return analysis::largest_snapshot(reader) == snapshot; }

}  // namespace

std::string chosen_snapshot_text(const trace::Reader& reader, size_t snapshot) {
  const size_t count = reader.snapshots().size();
  return snapshot_text(reader, snapshot) +
         (count > 1 && is_largest(reader, snapshot) ? ", the largest of " + counted(count, "snapshot") : "");
}

std::string snapshot_heading(const trace::Reader& reader, size_t snapshot) {
  const trace::SnapshotSize size = reader.snapshot_size(snapshot);
  std::string text =
      fmt::format("{} {}.\n", amount_text({size.blocks, size.bytes}), chosen_snapshot_text(reader, snapshot));
  const uint64_t peak = reader.totals(reader.snapshots()[snapshot].process).peak_bytes;
  if (peak > size.bytes + size.bytes / 10) {
    text += fmt::format("The peak was {}{}.\n", format_size(peak),
                        peak / 2 > size.bytes && is_largest(reader, snapshot)
                            ? "; to see what held that, record with --snapshot peak"
                            : "");
  }
  return text;
}

void write_snapshot_keys(JsonWriter& json, const trace::Reader& reader, size_t snapshot) {
  const trace::SnapshotInfo& info = reader.snapshots()[snapshot];
  json.field("pid", reader.catalog().processes[info.process].pid).field("snapshot", info.name);
}

std::string category_text(const analysis::Calls& calls, uint64_t category) {
  if (category == analysis::kFunctionCategory) return analysis::kUnknownTypeName;
  const std::string name = group_name(calls, analysis::GroupBy::kCategory, category);
  return category < analysis::kFunctionCategory ? type_text(name)
                                                : "blocks from " + printable(names::short_function(name));
}

std::vector<std::string> sharer_names(const analysis::Calls& calls, const analysis::MemoryGraph& graph,
                                      const DominatorGroup& group) {
  Numbering<std::string> names;
  for (const analysis::Link& link : group.sharers) {
    names.add(link.is_from_root || link.from_type != 0
                  ? field_text(graph.catalog(), link)
                  : category_text(calls, category_key(calls, 0, graph.block(link.from_node).stack)));
  }
  return names.keys();
}

std::string holders_text(const HolderTree& tree, std::optional<size_t> rows) { return HolderRows(tree).text(rows); }

void write_holders(JsonWriter& json, const HolderTree& tree, size_t limit) { HolderRows(tree).write(json, limit); }

}  // namespace heapscope::output
