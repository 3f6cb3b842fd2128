#include "output/leaks.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "output/findings.h"
#include "output/links.h"
#include "output/stacks.h"
#include "output/trace_facts.h"
#include "output/writers/table.h"
#include "support/text.h"
#include "support/units.h"

namespace heapscope::output {
namespace {

using analysis::Amount;

std::string blocks_of_type(const trace::Catalog& catalog, uint64_t count, const analysis::LostPart& part) {
  const trace::TypeId type = part.type;
  if (part.block_size != 0) return fmt::format("{} of {}", counted(count, "block"), format_size(part.block_size));
  return type == 0 ? counted(count, "block")
                   : fmt::format("{} {}", format_count(count), type_text(catalog.types[type].name));
}

std::string titled_stack(const analysis::Calls& calls, std::string_view title, trace::StackId stack, size_t depth) {
  std::string text;
  for (const std::string& line : stack_lines(calls, stack, depth)) {
    text += fmt::format("  {:>{}} {}\n", text.empty() ? title : "from", title.size(), line);
  }
  return text;
}

std::string unpaired_retains_text(const analysis::Calls& calls, const std::vector<trace::StackId>& stacks,
                                  trace::StackId creation) {
  std::string text;
  for (const trace::StackId stack : first_rows(stacks, 3)) {
    text += stack == creation ? "  never released: the reference that it was created with\n"
                              : titled_stack(calls, "unpaired retain in", stack, 3);
  }
  return text;
}

// Where the field is declared, if that is known.
std::string declaration_text(const trace::Catalog& catalog, const analysis::Link& link) {
  const trace::Field* field = first_field(catalog, link);
  if (field == nullptr || field->file.empty()) return "";
  return fmt::format(" at {}:{}", printable(base_name(field->file)), field->line);
}

template <typename Group>
std::string rest_text(const std::vector<Group>& groups, size_t limit, std::string_view noun, std::string_view plural) {
  if (groups.size() <= limit) return "";
  Amount rest;
  for (const Group& group : std::span(groups).subspan(limit)) rest += group.held;
  return fmt::format("… and {} with {}; --top N shows more\n\n", counted(groups.size() - limit, noun, plural),
                     amount_text(rest));
}

std::string weakly_held_text(const trace::Catalog& catalog, const analysis::WeaklyHeldGroup& group) {
  const std::string what =
      group.side_table ? counted(group.held.count, "side table") + " of freed objects"
                       : fmt::format("{} destroyed {}", format_count(group.held.count), type_text(group.holder.to));
  const bool is_unowned = group.holder.strength == trace::Strength::kUnowned;
  return fmt::format("  {} in {}, kept by {} ({})\n", format_size(group.held.bytes), what,
                     field_text(catalog, group.holder), is_unowned ? "unowned" : "weak");
}

std::string unjudged_text(const trace::Catalog& catalog, const std::vector<trace::ProcessId>& unjudged) {
  if (unjudged.empty()) return "";
  std::string names;
  constexpr size_t kNamed = 5;
  for (const trace::ProcessId id : first_rows(unjudged, kNamed)) {
    const trace::Process& process = catalog.processes[id];
    names +=
        fmt::format("{}{} (pid {})", names.empty() ? "" : ", ", printable(base_name(process.program)), process.pid);
  }
  if (unjudged.size() > kNamed) names += fmt::format(" and {} more", format_count(unjudged.size() - kNamed));
  return fmt::format("Not judged, for lack of a snapshot: {}.\n", names);
}

std::string advice_text(const trace::Catalog& catalog, const analysis::CycleGroup& cycle,
                        const analysis::Advice& advice) {
  if (advice.remedy == analysis::Remedy::kNone) return "  none of these references is known to be the program's own\n";
  const analysis::Link& link = cycle.links[advice.link];
  const std::string_view capture =
      advice.remedy == analysis::Remedy::kWeaken ? analysis::captured_name(catalog, link) : "";
  return fmt::format(
      "  {}{}: {}{}\n", &advice == cycle.advice.data() ? "" : "or ", analysis::remedy_name(advice.remedy),
      capture.empty() ? reference_text(catalog, link) + declaration_text(catalog, link) : printable(capture),
      advice.text.empty() ? "" : fmt::format(" ({})", printable(advice.text)));
}

std::string self_owned_text(const trace::Catalog& catalog, const analysis::SelfOwnedGroup& group) {
  return fmt::format(
      "{} {} {}\n{}  no leak yet, since {} points there; it is one if the program never breaks the loop\n",
      counted(group.count, "self-owned cycle"), group.count == 1 ? "holds" : "hold", amount_text(group.held),
      path_text(catalog, group.links, 2), field_text(catalog, group.pointer));
}

std::string cycle_text(const analysis::Calls& calls, const analysis::CycleGroup& cycle) {
  const trace::Catalog& catalog = calls.catalog();
  std::string text =
      fmt::format("{} {} {}\n", counted(cycle.count, cycle.likely ? "likely retain cycle" : "retain cycle"),
                  cycle.count == 1 ? "holds" : "hold", amount_text(cycle.held));
  text += path_text(catalog, cycle.links, 2);
  for (const analysis::Advice& advice : cycle.advice) text += advice_text(catalog, cycle, advice);
  text +=
      cycle.stack != 0
          ? fmt::format("  {} allocated in {}\n", type_text(cycle.links.front().from), site_text(calls, cycle.stack))
          : fmt::format("  {} at {}\n", type_text(cycle.links.front().from), address_text(cycle.example.address));
  if (!cycle.likely) return text;
  text += "  a guess: the counts fit, but not every one of these pointers is known to own its target\n";
  return text + unpaired_retains_text(calls, cycle.unpaired_retains, cycle.stack);
}

std::string lost_text(const analysis::Calls& calls, const analysis::LostGroup& lost, size_t stack_depth) {
  const trace::Catalog& catalog = calls.catalog();
  const std::string heads = blocks_of_type(catalog, lost.structures, lost.parts.front());
  std::string text = lost.held.count == lost.structures
                         ? fmt::format("{} lost in {}", format_size(lost.held.bytes), heads)
                         : fmt::format("{} lost in {} and the {} that {}", format_size(lost.held.bytes), heads,
                                       counted(lost.held.count - lost.structures, "block"),
                                       lost.structures == 1 ? "it holds" : "they hold");
  text += fmt::format(", {} {}\n", lost.structures == 1 ? "at" : "such as", address_text(lost.example.address));
  if (lost.stack != 0) text += titled_stack(calls, "allocated in", lost.stack, stack_depth);
  if (lost.unreleased > 0)
    text += fmt::format("  {} missing\n", counted(lost.unreleased, "release is", "releases are"));
  text += unpaired_retains_text(calls, lost.unpaired_retains, lost.stack);
  constexpr size_t kShownParts = 4;
  for (const analysis::LostPart& part : first_rows(lost.parts, kShownParts).subspan(1)) {
    text += fmt::format("  holds {} in {}{}\n", format_size(part.blocks.bytes),
                        blocks_of_type(catalog, part.blocks.count, part), origin_text(calls, " from ", part.stack));
  }
  return text;
}

std::string overdue_text(const analysis::Calls& calls, const analysis::OverdueGroup& group, size_t stack_depth) {
  const trace::Catalog& catalog = calls.catalog();
  std::string text =
      fmt::format("{} should have been freed, and {} {}, {} {}\n",
                  blocks_of_type(catalog, group.count, {.type = group.type}), group.count == 1 ? "holds" : "hold",
                  amount_text(group.held), group.count == 1 ? "at" : "such as", address_text(group.example.address));
  text += group.path.empty() ? "  no root leads there\n" : path_text(catalog, group.path, 2);
  if (std::ranges::any_of(group.path, &analysis::Link::is_guess))
    text += "  a guess: the path leads through a word that only looks like a pointer\n";
  text += titled_stack(calls, " expected in", group.expectation, stack_depth);
  return group.stack != 0 ? text + titled_stack(calls, "allocated in", group.stack, stack_depth) : text;
}

}  // namespace

std::string leaks_text(const trace::Reader& reader, const analysis::Calls& calls, const analysis::TraceLeaks& leaks,
                       size_t limit, size_t stack_depth) {
  const trace::Catalog& catalog = reader.catalog();
  const auto process_line = [&](const analysis::Example& example) {
    return leaks.snapshots == std::vector{example.snapshot}
               ? "\n"
               : fmt::format("  seen {}\n\n", snapshot_text(reader, example.snapshot));
  };
  std::string text;
  for (const auto& group : first_rows(leaks.overdue, limit))
    text += overdue_text(calls, group, stack_depth) + process_line(group.example);
  text += rest_text(leaks.overdue, limit, "other kind of object", "other kinds of object");
  for (const auto& cycle : first_rows(leaks.cycles, limit))
    text += cycle_text(calls, cycle) + process_line(cycle.example);
  text += rest_text(leaks.cycles, limit, "other kind of cycle", "other kinds of cycle");
  for (const auto& lost : first_rows(leaks.lost, limit))
    text += lost_text(calls, lost, stack_depth) + process_line(lost.example);
  text += catalog.settings.has_no_events ? rest_text(leaks.lost, limit, "other kind of block", "other kinds of block")
                                         : rest_text(leaks.lost, limit, "other stack", "other stacks");
  for (const auto& group : first_rows(leaks.self_owned, limit))
    text += self_owned_text(catalog, group) + process_line(group.example);
  if (!leaks.weakly_held.empty()) {
    text += "No leak, but only weak or unowned references keep this memory:\n";
    for (const auto& group : first_rows(leaks.weakly_held, limit)) text += weakly_held_text(catalog, group);
    text += '\n';
  }

  const Amount leaked = leaks.leaked();
  std::vector<analysis::CoverageGap> gaps = analysis::find_gaps(reader);
  std::erase_if(gaps, [&](const analysis::CoverageGap& gap) {
    return gap.kind <= analysis::CoverageGap::Kind::kNoSnapshot ||
           std::ranges::count(leaks.snapshots, gap.snapshot) == 0;
  });
  const bool is_conclusive =
      gaps.empty() && leaks.unjudged.empty() && std::ranges::all_of(leaks.snapshots, [&](size_t index) {
        return reader.snapshots()[index].cause == trace::SnapshotCause::kExit;
      });
  const std::string nothing = is_conclusive ? "No leaks" : "Nothing found";
  const bool has_earlier = std::ranges::any_of(leaks.overdue, [&](const analysis::OverdueGroup& group) {
    return std::ranges::count(leaks.snapshots, group.example.snapshot) == 0;
  });
  text += fmt::format("{} {}{}. Still reachable: {}.\n", leaked.count == 0 ? nothing : amount_text(leaked) + " leaked",
                      leaks.snapshots.size() == 1 ? snapshot_text(reader, leaks.snapshots.front())
                                                  : "in " + counted(leaks.snapshots.size(), "process", "processes"),
                      has_earlier ? ", or in an earlier snapshot" : "", amount_text(leaks.reachable));
  if (!gaps.empty()) text += fmt::format("Not the whole answer: {}.\n", printable(gaps_phrase(reader, gaps)));
  if (leaks.runtime_owned.count > 0)
    text += fmt::format("Set apart as a runtime's own: {}.\n", amount_text(leaks.runtime_owned));
  if (leaks.ignored.count > 0)
    text += fmt::format("Set apart as the program tells LeakSanitizer to: {}.\n", amount_text(leaks.ignored));
  if (leaks.inherited.count > 0)
    text += fmt::format("Set apart as inherited through a fork: {}.\n", amount_text(leaks.inherited));
  if (std::any_of(leaks.snapshots.begin(), leaks.snapshots.end(), [&](size_t index) {
        return catalog.processes[reader.snapshots()[index].process].attached &&
               !catalog.processes[reader.snapshots()[index].process].is_walked;
      })) {
    text +=
        "Blocks from before the attach are unknown: their leaks are not seen, and what they point at counts as "
        "reachable.\n";
  }
  if (std::ranges::any_of(leaks.snapshots, [&](size_t index) {
        return catalog.processes[reader.snapshots()[index].process].is_walked;
      })) {
    text += "Some lost blocks may be hidden, as nothing cleared the stale pointers to them.\n" + size_notice(reader);
  }
  return text + unjudged_text(catalog, leaks.unjudged);
}

}  // namespace heapscope::output
