#include "output/leaks.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "output/finding_details.h"
#include "output/findings.h"
#include "output/links.h"
#include "output/trace_facts.h"
#include "output/writers/table.h"
#include "support/text.h"
#include "support/units.h"

namespace heapscope::output {
namespace {

using analysis::Amount;

constexpr size_t kFewestTests = 10;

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

std::string self_owned_text(const trace::Catalog& catalog, const analysis::SelfOwnedGroup& group) {
  return fmt::format(
      "{} {} {}\n{}  no leak yet, since {} points there; it is one if the program never breaks the loop\n",
      counted(group.count, "self-owned cycle"), group.count == 1 ? "holds" : "hold", amount_text(group.held),
      path_text(catalog, group.links, 2), field_text(catalog, group.pointer));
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
  for (const bool is_own : {true, false}) {
    const auto add = [&](const auto& groups) {
      for (const auto& group : first_rows(groups, limit)) {
        if (is_own == (group.provenance.allocator == analysis::Allocator::kProgram))
          text +=
              finding_text(calls, group, {stack_depth, std::max(limit, kFewestTests)}) + process_line(group.example);
      }
    };
    add(leaks.overdue);
    add(leaks.cycles);
    add(leaks.lost);
  }
  text += rest_text(leaks.overdue, limit, "other kind of object", "other kinds of object");
  text += rest_text(leaks.cycles, limit, "other kind of cycle", "other kinds of cycle");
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
  text += known_text(leaks.known);
  if (leaks.runtime_owned.count > 0)
    text += fmt::format("Set apart as a runtime's own: {}.\n", amount_text(leaks.runtime_owned));
  if (leaks.garbage.count > 0)
    text += fmt::format("Set apart as garbage that a collector has yet to free: {}.\n", amount_text(leaks.garbage));
  if (leaks.ignored.count > 0)
    text += fmt::format("Set apart because the program tells LeakSanitizer to ignore them: {}.\n",
                        amount_text(leaks.ignored));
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
