#include "output/why.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "output/holders.h"
#include "output/links.h"
#include "output/stacks.h"
#include "output/writers/table.h"
#include "support/numbering.h"
#include "support/text.h"
#include "support/units.h"

namespace heapscope::output {
namespace {

using analysis::NodeId;
using analysis::Verdict;

std::string_view state_name(trace::ObjectState state) {
  static constexpr std::array<std::string_view, 5> kNames{"live", "deinitialising", "deinitialised", "immortal",
                                                          "in an unknown state"};
  return kNames[static_cast<size_t>(state)];
}

class WhyText {
 public:
  WhyText(const trace::Reader& reader, const analysis::Subjects& subjects, const analysis::Retention& retention)
      : reader_(reader), subjects_(subjects), graph_(subjects.graph), retention_(retention), calls_(reader.catalog()) {}

  std::string text(size_t limit) const {
    std::vector<analysis::HeldAlike> groups = retention_.groups();
    const std::vector<analysis::RetainedType> retained = retention_.retained();
    uint64_t total = 0;
    for (const analysis::HeldAlike& group : groups) total += group.retained_bytes;
    const NodeId first = subjects_.nodes.front();
    const size_t count = subjects_.nodes.size();
    const uint64_t shared = graph_.is_root(first) ? retention_.reached_bytes() - total : 0;
    if (graph_.is_root(first))
      std::erase_if(groups, [](const analysis::HeldAlike& group) { return group.retained_bytes == 0; });
    std::string text = fmt::format("{} {} {}\n\n", subjects_phrase(), format_size(total),
                                   chosen_snapshot_text(reader_, subjects_.snapshot));
    const std::span shown = first_rows(groups, limit);
    if (!graph_.is_root(first)) {
      for (const analysis::HeldAlike& group : shown) text += group_text(group) + '\n';
    } else if (groups.size() > 1) {
      text += roots_text(shown) + '\n';
    }
    if (groups.size() > limit)
      text += fmt::format("… and {} more; --top N shows them\n\n", format_count(groups.size() - limit));
    if (shared > 0)
      text +=
          fmt::format("{}{} reachable from there is shared with other holders; 'heapscope why' alone names them.\n\n",
                      total > 0 ? "Another " : "The ", format_size(shared));
    if (retained.empty()) return text.substr(0, text.size() - 1);
    return text + (count == 1 ? "It keeps alive:\n" : "They keep alive:\n") + retained_text(calls_, retained);
  }

 private:
  // The start of the first sentence, up to the size: "60 Track retain".
  std::string subjects_phrase() const {
    const NodeId first = subjects_.nodes.front();
    const size_t count = subjects_.nodes.size();
    const std::string_view verb = count == 1 ? "retains" : "retain";
    if (const std::vector<std::string>& fields = subjects_.fields; !fields.empty()) {
      return fmt::format(
          "{}{} to {}, which {}", printable(fields.front()),
          fields.size() == 1 ? " leads" : fmt::format(" and {} lead", counted(fields.size() - 1, "other field")),
          counted(count, "block"), verb);
    }
    const bool one_type = std::all_of(subjects_.nodes.begin(), subjects_.nodes.end(),
                                      [&](NodeId node) { return graph_.type_id(node) == graph_.type_id(first); });
    return fmt::format("{} {}",
                       count == 1              ? type_text(graph_.name(first))
                       : graph_.is_root(first) ? counted(count, "root")
                       : one_type              ? format_count(count) + " " + type_text(graph_.name(first))
                                               : counted(count, "object"),
                       verb);
  }

  std::string roots_text(std::span<const analysis::HeldAlike> groups) const {
    Table table({{"Retained"}, {"Root", Table::kLeft}}, 2);
    for (const analysis::HeldAlike& group : groups) {
      const trace::TypeId type = graph_.type_id(group.example);
      table.add_row({format_size(group.retained_bytes),
                     type_text(graph_.name(group.example)) +
                         (type == 0 ? "" : fmt::format(" ({})", type_text(graph_.type(group.example).name)))});
    }
    return table.text();
  }

  std::string group_text(const analysis::HeldAlike& group) const {
    const NodeId node = group.example;
    const Verdict verdict = retention_.verdicts.of[node];
    std::string text(analysis::verdict_name(verdict));
    if (group.count < subjects_.nodes.size()) {
      text += fmt::format(": {}, retaining {}", counted(group.count, "object"), format_size(group.retained_bytes));
    }
    text += '\n';
    text += holder_text(node, verdict);
    text += fmt::format(
        "  {}{}: {}{}\n", group.count > 1 ? "such as " : "at ", address_text(graph_.block(node).address),
        (is_walked(graph_.block(node)) ? "a block of " : "") + format_size(graph_.block(node).size), counts_text(node));
    if (!is_walked(graph_.block(node)))
      text += fmt::format("  allocated in {}\n", site_text(calls_, graph_.block(node).stack));
    return subjects_.nodes.size() == 1 ? text + other_references_text(node) : text;
  }

  std::string holder_text(NodeId node, Verdict verdict) const {
    const uint32_t cause = retention_.verdicts.cause[node];
    const trace::Catalog& catalog = graph_.catalog();
    if (verdict == Verdict::kInCycle || verdict == Verdict::kHeldByCycle) {
      return path_text(catalog, describe_path(graph_, retention_.verdicts.cycles[cause].ring), 2);
    }
    if (verdict == Verdict::kHeldByLost) {
      return fmt::format("  below the lost {} at {}\n", type_text(graph_.name(cause)),
                         address_text(graph_.block(cause).address));
    }
    if (verdict > Verdict::kWeaklyHeld) return "";
    const std::vector<analysis::EdgeId> path = retention_.paths.path_to(node);
    if (path.empty()) return "  it is immortal, or held by an immortal object\n";
    std::string text = path_text(catalog, describe_path(graph_, path), 2);
    if (retention_.paths.is_guess(node))
      text += "  a guess: the path leads through a word that only looks like a pointer\n";
    if (verdict == Verdict::kSelfOwned)
      text += "  its loop:\n" + path_text(catalog, describe_path(graph_, retention_.verdicts.cycle_of(node)->ring), 4);
    return text;
  }

  std::string counts_text(NodeId node) const {
    const trace::Counts* counts = graph_.counts(node);
    if (counts == nullptr) return "";
    std::string text = fmt::format(", strong count {}", format_count(counts->strong));
    if (counts->unowned > 0) text += fmt::format(", unowned {}", format_count(counts->unowned));
    if (counts->weak > 0) text += fmt::format(", weak {}", format_count(counts->weak));
    if (counts->floating) text += ", floating";
    if (counts->has_side_table) text += ", with a side table";
    if (counts->state != trace::ObjectState::kLive) text += fmt::format(", {}", state_name(counts->state));
    return text;
  }

  std::string other_references_text(NodeId node) const {
    constexpr size_t kShown = 5;
    const bool path_is_shown = retention_.verdicts.of[node] <= Verdict::kWeaklyHeld;
    std::string text;
    size_t count = 0;
    for (const trace::Edge& edge : graph_.snapshot().edges) {
      if (edge.to != node || (path_is_shown && graph_.id_of(edge) == retention_.paths.edge_to(node)) ||
          ++count > kShown)
        continue;
      const analysis::Link link = retention_.paths.link_ending_in(graph_.id_of(edge));
      text += fmt::format("  {}referred to by {} ({})\n", path_is_shown ? "also " : "",
                          field_text(graph_.catalog(), link), analysis::strength_name(link.strength));
    }
    return count > kShown ? text + fmt::format("  and by {} more\n", format_count(count - kShown)) : text;
  }

  const trace::Reader& reader_;
  const analysis::Subjects& subjects_;
  const analysis::MemoryGraph& graph_;
  const analysis::Retention& retention_;
  const analysis::Calls calls_;
};

}  // namespace

std::string why_text(const trace::Reader& reader, const analysis::Subjects& subjects, size_t limit) {
  return WhyText(reader, subjects, analysis::Retention(reader, subjects)).text(limit);
}

std::string retained_text(const analysis::Calls& calls, const std::vector<analysis::RetainedType>& retained) {
  // Many stacks have one site, and are one row.
  absl::flat_hash_map<const analysis::Call*, std::string> sites;
  const auto name_of = [&](const analysis::RetainedType& one) {
    if (one.type != 0) return type_text(calls.catalog().types[one.type].name);
    if (one.block_size != 0) return fmt::format("of {}, without a type", format_size(one.block_size));
    const auto [site, is_new] = sites.try_emplace(&calls.responsible(one.stack));
    if (is_new) site->second = "from " + site_text(calls, one.stack);
    return site->second;
  };
  Numbering<std::string> names;
  std::vector<std::pair<analysis::Amount, uint32_t>> rows;
  for (const analysis::RetainedType& one : retained) {
    const auto [row, is_new] = names.insert(name_of(one));
    if (is_new) rows.push_back({{}, row});
    rows[row].first += one.blocks;
  }
  std::stable_sort(rows.begin(), rows.end(),
                   [](const auto& a, const auto& b) { return a.first.bytes > b.first.bytes; });

  constexpr size_t kShown = 5;
  Table table({{}, {}, {.align = Table::kLeft}}, 2);
  for (const auto& [amount, name] : first_rows(rows, kShown))
    table.add_row({format_size(amount.bytes), counted(amount.count, "block"), names.keys()[name]});
  analysis::Amount rest;
  for (size_t row = kShown; row < rows.size(); ++row) rest += rows[row].first;
  if (rest.count > 0) table.add_row({format_size(rest.bytes), counted(rest.count, "block"), "others"});
  return table.text();
}

void write_why(JsonWriter& json, const trace::Reader& reader, const analysis::Subjects& subjects,
               const analysis::Retention& retention, size_t limit) {
  const analysis::MemoryGraph& graph = subjects.graph;
  write_snapshot_keys(json, reader, subjects.snapshot);
  if (!subjects.fields.empty()) json.column("fields", subjects.fields, [](const std::string& field) { return field; });
  ResultWriter out(json, graph.catalog());
  json.field("count", subjects.nodes.size()).key("objects").begin_array();
  for (const NodeId node : retention.largest(limit)) {
    json.begin_object()
        .field("type", graph.type(node).name)
        .field("retained_bytes", retention.dominators.retained_bytes[node]);
    if (graph.is_root(node)) {
      json.field("root", graph.name(node));
    } else {
      const trace::Block& block = graph.block(node);
      json.field("address", address_text(block.address))
          .field("bytes", block.size)
          .field("block_size", block.size + block.slack);
    }
    json.field("verdict", analysis::verdict_name(retention.verdicts.of[node]));
    if (const trace::Counts* counts = graph.counts(node)) {
      json.field("strong", counts->strong).field("unowned", counts->unowned).field("weak", counts->weak);
      json.field("floating", counts->floating);
      json.field("side_table", counts->has_side_table).field("state", state_name(counts->state));
    }
    json.field("guess", retention.paths.is_guess(node));
    write_links(out, "path", retention.paths.links_to(node));
    json.end_object();
  }
  json.end_array();
}

}  // namespace heapscope::output
