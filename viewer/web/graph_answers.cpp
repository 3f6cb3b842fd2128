#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "analysis/events/refcounts.h"
#include "analysis/graph/layout.h"
#include "analysis/graph/leak_groups.h"
#include "output/holders.h"
#include "output/layout.h"
#include "output/leaks.h"
#include "output/refcounts.h"
#include "support/numbering.h"
#include "web/answer.h"
#include "web/snapshot_answers.h"

namespace heapscope::web {
namespace {

using analysis::Explorer;
using analysis::Verdict;
using trace::NodeId;

constexpr size_t kMostKinds = 3000;
constexpr size_t kMostDominators = 3000;
constexpr size_t kMostHolders = 8;
constexpr size_t kMostHeld = 14;
constexpr size_t kBundleExamples = 6;
constexpr size_t kPathSteps = 12;
constexpr size_t kMostFields = 300;
constexpr size_t kFewestHistoryEvents = 100;

std::string_view status_of(const Explorer& explorer, NodeId node) {
  static constexpr std::array<std::string_view, 11> kNames{"reachable",     "self-owned", "weakly held",  "in cycle",
                                                           "held by cycle", "lost",       "held by lost", "inherited",
                                                           "runtime",       "ignored",    "garbage"};
  return explorer.graph().is_root(node) ? "root" : kNames.at(static_cast<size_t>(explorer.verdicts().of[node]));
}

void write_node_category(Answer& answer, const Explorer& explorer, NodeId node) {
  if (!explorer.graph().is_root(node)) return answer.category(explorer.kinds()[explorer.kinds().of(node)].category);
  answer.key("category").begin_object().field("kind", "other");
  answer.type_name("name", explorer.graph().name(node));
  answer.end_object();
}

void write_nodes(Answer& answer, const Explorer& explorer, std::span<const NodeId> nodes) {
  static constexpr std::array<std::string_view, 5> kRoles{"object", "closure", "storage", "side table", "object"};
  const analysis::MemoryGraph& graph = explorer.graph();
  answer.objects("nodes", nodes, [&](NodeId node) {
    const bool is_root = graph.is_root(node);
    write_node_category(answer, explorer, node);
    answer.field("id", node).field("role", is_root ? "root" : kRoles.at(static_cast<size_t>(graph.type(node).role)));
    answer.field("status", status_of(explorer, node));
    answer.field("address", is_root ? "" : fmt::format("{:#x}", graph.block(node).address));
    answer.field("size", is_root ? 0 : graph.block(node).size)
        .field("retained", explorer.dominators().retained_bytes[node]);
  });
}

void write_layout_keys(Answer& answer, const trace::Type& type) {
  output::write_type_keys(answer.results, type, kMostFields);
  answer.position("declared", type.file, type.line);
  answer.field("known", type.has_layout);
  answer.objects("gaps", analysis::gaps_of(type), [&](const analysis::Gap& gap) {
    answer.field("offset", gap.offset).field("size", gap.size).field("header", gap.is_header);
  });
}

class ObjectWriter {
 public:
  ObjectWriter(const analysis::Calls& calls, Explorer& explorer)
      : answer_(calls), explorer_(explorer), graph_(explorer.graph()) {}

  Described write(std::span<const NodeId> wanted, size_t node_limit) {
    Numbering<NodeId> described;
    const auto describe = [&](NodeId node) {
      const bool has_room = described.size() == 0 || mentioned_.size() < node_limit;
      if (has_room && described.insert(node).second) write_object(node);
    };
    answer_.key("objects").begin_array();
    for (const NodeId node : wanted) describe(node);
    for (size_t next = 0; next < mentioned_.size(); ++next) describe(mentioned_.keys()[next]);
    answer_.end_array();
    answer_.objects("cycles", cycles_,
                    [&](const analysis::CycleGroup& cycle) { output::write_ring_keys(answer_.results, cycle); });
    answer_.objects("layouts", types_.keys(),
                    [&](trace::TypeId type) { write_layout_keys(answer_, graph_.catalog().types[type]); });
    write_nodes(answer_, explorer_, mentioned_.keys());
    return {answer_.close(), described.keys()};
  }

 private:
  void write_object(NodeId node) {
    mentioned_.add(node);
    answer_.begin_object().field("id", node);
    const bool is_root = graph_.is_root(node);
    answer_.field("stack", is_root ? 0 : answer_.stacks.add(graph_.block(node).stack));
    answer_.field("blockSize", is_root ? 0 : graph_.block(node).size + graph_.block(node).slack);
    if (!is_root && is_walked(graph_.block(node))) answer_.field("walked", true);
    if (graph_.type_id(node) != 0) answer_.field("layout", types_.add(graph_.exact_type_id(node)));
    if (!is_root) write_cycle(node);
    if (const trace::Counts* counts = graph_.counts(node)) write_counts(*counts);
    const analysis::ShortPath path = explorer_.path_to(node, kPathSteps);
    write_edges("path", path.steps);
    answer_.field("skipped", path.skipped).field("guess", explorer_.paths().is_guess(node));
    write_bundles("holders", "omittedHolders", explorer_.holders(node, kBundleExamples), kMostHolders);
    write_bundles("held", "omittedHeld", explorer_.held(node, kBundleExamples), kMostHeld);
    answer_.end_object();
  }

  void write_cycle(NodeId node) {
    const analysis::Verdicts& verdicts = explorer_.verdicts();
    if (verdicts.of[node] != Verdict::kInCycle && verdicts.of[node] != Verdict::kHeldByCycle) return;
    const auto [place, is_new] = cycle_numbers_.insert(verdicts.cause[node]);
    if (is_new) {
      analysis::CycleGroup& cycle = cycles_.emplace_back(describe_cycle(graph_, verdicts.cycles[verdicts.cause[node]]));
      cycle.advice = explorer_.advisor().advise(graph_.catalog(), cycle.links);
      cycle.stack = graph_.block(cycle.culprit().from_node).stack;  // the page shows where to weaken
      for (const analysis::Link& link : cycle.links) mentioned_.add(link.from_node);
    }
    answer_.field("cycle", place);
  }

  void write_counts(const trace::Counts& counts) {
    static constexpr std::array<std::string_view, 5> kStates{"live", "being destroyed", "destroyed", "immortal",
                                                             "in an unknown state"};
    answer_.key("counts").begin_object().field("strong", counts.strong).field("unowned", counts.unowned);
    answer_.field("weak", counts.weak).field("owners", graph_.strong_owners(counts.node));
    answer_.field("state", kStates.at(static_cast<size_t>(counts.state))).end_object();
  }

  void write_edges(std::string_view name, const std::vector<analysis::Reference>& references) {
    answer_.objects(name, references, [&](const analysis::Reference& reference) {
      const trace::Edge& edge = graph_.edge(reference.edge);
      mentioned_.add(reference.from);
      mentioned_.add(edge.to);
      answer_.field("from", reference.from)
          .field("to", edge.to)
          .field("strength", analysis::strength_name(edge.strength));
      answer_.text("field", field_or_offset(graph_, reference.from, edge));
    });
  }

  void write_bundles(std::string_view name, std::string_view rest, const std::vector<analysis::Bundle>& bundles,
                     size_t limit) {
    answer_.objects(name, first_rows(bundles, limit), [&](const analysis::Bundle& bundle) {
      answer_.text("field", bundle.field);
      answer_.field("strength", analysis::strength_name(bundle.strength));
      answer_.field("count", bundle.total.count).field("bytes", bundle.total.bytes);
      write_edges("edges", bundle.examples);
    });
    uint64_t omitted = 0;
    for (size_t index = limit; index < bundles.size(); ++index) omitted += bundles[index].total.count;
    answer_.field(rest, omitted);
  }

  Answer answer_;
  Explorer& explorer_;
  const analysis::MemoryGraph& graph_;
  Numbering<NodeId> mentioned_;
  Numbering<trace::TypeId> types_;
  Numbering<uint32_t> cycle_numbers_;
  std::vector<analysis::CycleGroup> cycles_;
};

}  // namespace

NodeId first_object(const Explorer& explorer) {
  const auto standing = [&](NodeId node) {
    const Verdict verdict = explorer.verdicts().of[node];
    return std::tuple(verdict == Verdict::kInCycle, is_leak(verdict), explorer.dominators().retained_bytes[node]);
  };
  NodeId best = explorer.graph().block_count() > 0 ? 0 : trace::kNoNode;
  for (NodeId node = 1; node < explorer.graph().block_count(); ++node) {
    if (standing(node) > standing(best)) best = node;
  }
  return best;
}

std::vector<analysis::DominatorGroup> dominators_for_page(const Explorer& explorer) {
  return group_dominators(explorer.graph(), explorer.ownership(), explorer.kinds(), kMostDominators);
}

std::string kinds_answer(const analysis::Calls& calls, const Explorer& explorer,
                         const std::vector<analysis::DominatorGroup>& dominators) {
  struct Kind : analysis::BlockCategory {
    uint64_t leaked = 0;
  };
  std::vector<Kind> kinds;
  analysis::Amount total;
  for (const analysis::BlockCategory& kind : explorer.kinds().all()) total += kinds.emplace_back(Kind{kind}).total;
  for (NodeId node = 0; node < explorer.graph().block_count(); ++node)
    kinds[explorer.kinds().of(node)].leaked += is_leak(explorer.verdicts().of[node]);
  std::stable_sort(kinds.begin(), kinds.end(), [](const Kind& a, const Kind& b) {
    return std::pair(a.leaked > 0, a.total.bytes) > std::pair(b.leaked > 0, b.total.bytes);
  });

  Answer answer(calls);
  answer.amount("total", total);
  for (const Kind& kind : first_rows(kinds, kMostKinds)) answer.tell_apart(kind.category);
  answer.objects("kinds", first_rows(kinds, kMostKinds), [&](const Kind& kind) {
    answer.category_keys(kind.category);
    answer.field("count", kind.total.count).field("bytes", kind.total.bytes).field("leaked", kind.leaked);
  });
  answer.field("omittedKinds", kinds.size() - first_rows(kinds, kMostKinds).size());
  answer.objects("dominators", dominators, [&](const analysis::DominatorGroup& group) {
    answer.field("parent", static_cast<int32_t>(group.parent)).field("status", status_of(explorer, group.example));
    write_node_category(answer, explorer, group.example);
    answer.text("field", group.field);
    answer.lines("sharers", output::sharer_names(calls, explorer.graph(), group));
    answer.field("guess", group.is_guess);
    answer.field("count", group.own.count).field("bytes", group.own.bytes).field("retained", group.retained_bytes);
    answer.field("example", group.example);
  });
  answer.field("first", kinds.empty() ? -1 : int64_t{first_object(explorer)});
  return answer.close();
}

std::string instances_answer(const analysis::Calls& calls, const Explorer& explorer, std::span<const NodeId> nodes) {
  Answer answer(calls);
  write_nodes(answer, explorer, nodes);
  return answer.close();
}

Described objects_answer(const analysis::Calls& calls, Explorer& explorer, std::span<const NodeId> wanted,
                         size_t node_limit) {
  return ObjectWriter(calls, explorer).write(wanted, node_limit);
}

std::string histories_answer(const trace::Reader& reader, const analysis::Calls& calls, const Explorer& explorer,
                             std::span<const NodeId> nodes, size_t event_limit) {
  std::vector<NodeId> counted;
  std::vector<trace::BlockNumber> blocks;
  for (const NodeId node : nodes) {
    if (explorer.graph().counts(node) == nullptr) continue;
    counted.push_back(node);
    blocks.push_back(explorer.graph().block(node).number);
  }
  const size_t share = std::max(event_limit / (blocks.size() + 1), kFewestHistoryEvents);
  const std::vector<analysis::History> histories = analysis::histories(reader, calls, blocks);
  Answer answer(calls);
  answer.key("histories").begin_array();
  for (size_t index = 0; index < histories.size() && event_limit > 0; ++index) {
    const std::vector<analysis::HistoryEntry>& entries = histories[index].entries;
    if (entries.size() < 2) continue;
    // The first events say how the object came to be held, and the last what holds it now.
    const size_t omitted = entries.size() - std::min(entries.size(), share);
    std::vector<analysis::HistoryEntry> kept;
    int64_t retains = 0, releases = 0;
    for (size_t at = 0; at < entries.size(); ++at) {
      const analysis::HistoryEntry& entry = entries[at];
      if (at < share / 2 || at >= share / 2 + omitted) kept.push_back(entry);
      if (entry.step == analysis::Step::kRetain) retains += entry.change;
      if (entry.step == analysis::Step::kRelease) releases -= entry.change;
    }
    event_limit -= std::min(event_limit, kept.size());
    answer.begin_object().field("node", counted[index]).field("retains", retains).field("releases", releases);
    answer.field("omitted", omitted);
    output::write_count_events(answer.results, kept);
    answer.end_object();
  }
  answer.end_array();
  return answer.close();
}

}  // namespace heapscope::web
