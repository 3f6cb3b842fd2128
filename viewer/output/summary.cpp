#include "output/summary.h"

#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <algorithm>

#include "output/findings.h"
#include "output/holders.h"
#include "output/links.h"
#include "output/memory_kill.h"
#include "output/processes.h"
#include "output/resident.h"
#include "output/stacks.h"
#include "output/trace_facts.h"
#include "output/writers/table.h"
#include "support/text.h"
#include "support/units.h"

namespace heapscope::output {
namespace {

using analysis::Group;

std::string verdict_phrase(const analysis::QuickLeaks& leaks, bool is_attached) {
  if (leaks.gaps.empty()) return leaks_phrase(*leaks.found) + (is_attached ? ", of what came after the attach" : "");
  return leaks.found->leaked().count == 0 ? "unknown: see \"Not seen\" below"
                                          : "at least " + leaks_phrase(*leaks.found) + "; see \"Not seen\" below";
}

std::string overview_text(const SummaryReport& report) {
  const analysis::Summary& summary = report.summary;
  const analysis::RangeTotals& totals = summary.totals;
  const auto& processes = report.reader.catalog().processes;
  trace::ProcessId first = 0;
  while (!summary.scope.has(first)) ++first;

  std::string text;
  const auto add = [&](std::string_view label, const std::string& value) {
    text += fmt::format("{:<12}{}\n", label, value);
  };
  add("Program", ellipsize(process_command(processes[first]), line_width() - 12));
  if (report.reader.catalog().settings.has_no_events) {
    add("Inspected", counted(report.reader.snapshots().size(), "snapshot") + "; without events, no peak and no stacks");
    if (const auto& leaks = summary.leaks.found) {
      analysis::Amount heap = leaks->reachable;
      for (const analysis::Amount& more : {leaks->leaked(), leaks->runtime_owned, leaks->garbage}) heap += more;
      for (const analysis::WeaklyHeldGroup& group : leaks->weakly_held) heap += group.held;
      add("Heap", fmt::format("{}  ({})", amount_text(heap), command_line("why", report.reader)));
      add("Leaks", leaks->leaked().count == 0 ? "none found" : "at least " + leaks_phrase(*leaks));
    } else {
      add("Leaks", "unknown: " + printable(summary.leaks.no_verdict));
    }
    return text + size_notice(report.reader);
  }
  add("Traced for", fmt::format("{}; {}", format_duration(report.reader.duration()),
                                processes.size() == 1 ? ending_phrase(report.reader, processes[0])
                                                      : counted(processes.size(), "process", "processes")));
  add("Peak", fmt::format("{} at {}", format_size(totals.peak_bytes), format_duration(totals.peak_time)));
  if (summary.peak_resident_bytes)
    add("Resident",
        fmt::format("{} at most{}, with code, stacks and mappings", format_size(summary.peak_resident_bytes),
                    processes.size() > 1 ? " in one process" : ""));
  add("Allocated", amount_text(totals.allocated));
  add("Persistent", amount_text(totals.persistent) + " not freed by the end");
  if (const std::optional<size_t> snapshot = summary.largest_snapshot) {
    add("Holders", fmt::format("{} {}  ({})", format_size(report.reader.snapshot_size(*snapshot).bytes),
                               chosen_snapshot_text(report.reader, *snapshot), command_line("why", report.reader)));
  }
  add("Leaks", summary.leaks.found
                   ? verdict_phrase(summary.leaks, processes[first].attached && !processes[first].is_walked)
               : summary.leaks.no_verdict.empty()
                   ? "not searched for here, as the heap is large: " + command_line("leaks", report.reader)
                   : "unknown: " + printable(summary.leaks.no_verdict));
  return text + estimate_notice(report.reader);
}

// A heading with the command that tells more, and its rows.
std::string finding_section(std::string_view title, const std::string& command, const Table& table) {
  return table.empty() ? "" : fmt::format("\n{}  ({})\n{}", title, command, table.text());
}

std::string findings_text(const SummaryReport& report) {
  const analysis::Summary& summary = report.summary;
  const std::vector<Table::Column> columns{{}, {}, {"", Table::kLeft}};
  Table growing(columns, 2), leaked(columns, 2), peak(columns, 2), churn(columns, 2);
  for (const analysis::SteadyOwner& owner : summary.growing) {
    growing.add_row(
        {format_size_change(owner.growth.net_bytes),
         owner.generations > 1 ? fmt::format("in {} generations in a row", owner.generations) : "between two snapshots",
         fmt::format("{}{}{}", type_text(owner.growth.name), owner.growth.is_guess ? " (a guess)" : "",
                     origin_text(report.calls, ", from ", owner.growth.stack))});
  }
  if (const auto& leaks = summary.leaks.found) {
    for (const analysis::CycleGroup& cycle : first_rows(leaks->cycles, report.limit)) {
      leaked.add_row({format_size(cycle.held.bytes), counted(cycle.held.count, "block"),
                      cycle_phrase(report.reader.catalog(), cycle)});
    }
    for (const analysis::LostGroup& lost : first_rows(leaks->lost, report.limit)) {
      leaked.add_row(
          {format_size(lost.held.bytes), counted(lost.held.count, "block"),
           lost_phrase(report.calls, lost.stack, lost.type, lost.parts.front().block_size, lost.provenance.library)});
    }
  }
  for (const Group& group : summary.at_peak) {
    peak.add_row({format_size(group.live.bytes), format_percent(group.live.bytes, summary.totals.peak_bytes),
                  responsible_function_text(report.calls, group.stack)});
  }
  for (const Group& group : summary.churners) {
    churn.add_row({counted(group.transient().count, "block"), format_size(group.transient().bytes),
                   responsible_function_text(report.calls, group.stack)});
  }
  const std::string at_peak = command_line("allocations", report.reader, "--at peak");
  return finding_section("Growing", command_line("growth", report.reader), growing) +
         finding_section("Leaked", command_line("leaks", report.reader), leaked) +
         finding_section("Alive at the peak", at_peak, peak) +
         finding_section("Most often allocated and freed",
                         command_line("allocations", report.reader, "--sort transient"), churn) +
         (summary.read_events ? "" : fmt::format("\nThe trace is long. For what made the peak: {}\n", at_peak));
}

std::vector<std::string> not_seen(const SummaryReport& report) {
  const analysis::Summary& summary = report.summary;
  std::vector<std::string> lines = blind_spots(report.reader, summary.scope);
  if (!summary.leaks.gaps.empty())
    lines.insert(lines.begin(), "leaks are unknown: " + printable(gaps_phrase(report.reader, summary.leaks.gaps)));
  return lines;
}

}  // namespace

std::string summary_text(const SummaryReport& report) {
  const std::optional<analysis::MemoryKill>& kill = report.summary.memory_kill;
  std::string text = kill ? memory_kill_text(report.reader, report.calls, *kill) : "";
  text += overview_text(report) + findings_text(report);
  if (const trace::ResidentAccount* account = report.summary.unexplained_resident) {
    text += fmt::format("\nResident beyond the live blocks  ({})\n  {}\n", command_line("resident", report.reader),
                        absl::StrReplaceAll(resident_cause_text(report.calls, *account), {{"\n", "\n  "}}));
  }
  if (report.reader.catalog().processes.size() > 1) {
    text += "\nProcesses\n" + processes_text(report.reader, report.calls, report.summary.roles, report.long_limit);
  }
  const std::vector<std::string> lines = not_seen(report);
  if (!lines.empty()) text += "\nNot seen\n";
  for (const std::string& line : first_rows(lines, report.long_limit)) text += "  " + line + "\n";
  if (lines.size() > report.long_limit) text += "  " + more_rows(lines.size() - report.long_limit) + "\n";
  return text;
}

void write_summary(JsonWriter& json, const SummaryReport& report) {
  const analysis::Summary& summary = report.summary;
  const analysis::RangeTotals& totals = summary.totals;
  const trace::Catalog& catalog = report.reader.catalog();
  write_trace_facts(json.begin_object(), report.reader);
  json.field("incomplete_reason", report.reader.incomplete_reason())
      .field("sample_bytes", catalog.settings.sample_bytes);
  json.field("duration_ns", report.reader.duration());
  json.field("allocations", totals.allocated.count).field("bytes", totals.allocated.bytes);
  json.field("persistent_count", totals.persistent.count).field("persistent_bytes", totals.persistent.bytes);
  json.field("peak_bytes", totals.peak_bytes).field("peak_time_ns", totals.peak_time);
  json.field("peak_resident_bytes", summary.peak_resident_bytes);
  json.field("resident_remark",
             summary.unexplained_resident ? resident_cause_text(report.calls, *summary.unexplained_resident) : "");
  if (const auto& leaks = summary.leaks.found) {
    json.field("leaked_count", leaks->leaked().count).field("leaked_bytes", leaks->leaked().bytes);
  } else {
    json.key("leaked_count").null().key("leaked_bytes").null();
  }
  json.field("judged_at_end", summary.leaks.found && summary.leaks.gaps.empty());
  if (summary.memory_kill) {
    write_memory_kill(json.key("memory_kill"), report.reader, report.calls, *summary.memory_kill);
  } else {
    json.key("memory_kill").null();
  }

  json.key("growing").begin_array();
  for (const analysis::SteadyOwner& owner : summary.growing) {
    json.begin_object().field("owner", owner.growth.name).field("net_bytes", owner.growth.net_bytes);
    json.field("generations", owner.generations).field("guess", owner.growth.is_guess).end_object();
  }
  const auto write_function = [&](const Group& group, const analysis::Amount& amount) {
    json.begin_object().field("function", report.calls.function_name(group.key));
    json.field("count", amount.count).field("bytes", amount.bytes).end_object();
  };
  json.end_array().key("at_peak").begin_array();
  for (const Group& group : summary.at_peak) write_function(group, group.live);
  json.end_array().key("transient").begin_array();
  for (const Group& group : summary.churners) write_function(group, group.transient());

  const auto write_moment = [&](const auto& moment) {
    if (!summary.scope.has(moment.process)) return;
    json.begin_object().field("name", moment.name).field("pid", catalog.processes[moment.process].pid);
    json.field("time_ns", moment.time);
    if constexpr (requires { moment.pause; }) json.field("pause_ns", moment.pause);
    json.end_object();
  };
  json.end_array().key("marks").begin_array();
  for (const trace::Mark& mark : catalog.marks) write_moment(mark);
  json.end_array().key("snapshots").begin_array();
  for (const trace::SnapshotInfo& snapshot : report.reader.snapshots()) write_moment(snapshot);
  write_processes(json.end_array().key("processes"), report.reader, report.calls, summary.roles);
  json.key("not_seen").begin_array();
  for (const std::string& line : not_seen(report)) json.value(line);
  json.end_array().end_object().finish();
}

}  // namespace heapscope::output
