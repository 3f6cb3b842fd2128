#include "output/processes.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "analysis/graph/coverage.h"
#include "names/names.h"
#include "output/trace_facts.h"
#include "output/writers/table.h"
#include "support/numbering.h"
#include "support/text.h"
#include "support/units.h"
#include "trace/process_choice.h"

namespace heapscope::output {
namespace {

using trace::Ending;

std::vector<trace::ProcessId> processes_in(const trace::Reader& reader, const analysis::Scope& scope) {
  std::vector<trace::ProcessId> ids;
  for (trace::ProcessId id = 0; id < reader.catalog().processes.size(); ++id) {
    if (scope.has(id)) ids.push_back(id);
  }
  return ids;
}

// The stored totals of a sampled trace count samples, which would mislead.
bool has_process_totals(const trace::Reader& reader) { return reader.catalog().settings.sample_bytes == 0; }

using analysis::Role;

// In the order of their start.
std::map<trace::ProcessId, const Role*> role_by_process(const std::vector<Role>& roles) {
  std::map<trace::ProcessId, const Role*> found;
  for (const Role& role : roles) {
    for (const trace::ProcessId id : role.processes) found[id] = &role;
  }
  return found;
}

std::string figure_text(const trace::Reader& reader, trace::ProcessId id, const std::string& figure) {
  return has_process_totals(reader) && reader.catalog().processes[id].untraced_reason.empty() ? figure : "-";
}

std::string each_process_text(const trace::Reader& reader, const analysis::Calls& calls,
                              const std::vector<Role>& roles) {
  const std::map<trace::ProcessId, const Role*> by_process = role_by_process(roles);
  std::vector<std::pair<trace::ProcessId, const Role*>> rows(by_process.begin(), by_process.end());
  std::ranges::stable_sort(rows, std::greater(), [&](const auto& row) { return reader.totals(row.first).peak_bytes; });
  Table table({{"PID"}, {"Peak"}, {"# Total"}, {"End", Table::kLeft}, {"Command", Table::kLeft}}, 2);
  for (const auto& [id, role] : rows) {
    const trace::Process& process = reader.catalog().processes[id];
    table.add_row({std::to_string(process.pid), figure_text(reader, id, format_size(reader.totals(id).peak_bytes)),
                   figure_text(reader, id, format_count(reader.totals(id).allocations)), ending_phrase(reader, process),
                   role->function != 0 ? role_name(calls, *role) : process_command(process)});
  }
  return table.text();
}

// The commonest ending comes first. All are listed, since one kill among hundreds of exits is what a reader looks for.
std::string endings_text(const trace::Reader& reader, const Role& role) {
  std::map<std::string, size_t> counts;
  for (const trace::ProcessId id : role.processes) ++counts[ending_phrase(reader, reader.catalog().processes[id])];
  if (counts.size() == 1) return counts.begin()->first;
  std::vector<std::pair<std::string, size_t>> endings(counts.begin(), counts.end());
  std::ranges::stable_sort(endings, std::greater(), [](const auto& ending) { return ending.second; });
  std::string text;
  for (const auto& [phrase, count] : endings)
    text += fmt::format("{}{} {}", text.empty() ? "" : ", ", format_count(count), phrase);
  return text;
}

std::string each_role_text(const trace::Reader& reader, const analysis::Calls& calls, const std::vector<Role>& roles,
                           size_t limit) {
  Table table(
      {{"Count"}, {"Highest peak"}, {"Its PID"}, {"Median peak"}, {"Role", Table::kLeft}, {"End", Table::kLeft}}, 2);
  for (const Role& role : first_rows(roles, limit)) {
    const auto peak_of = [&](size_t rank) {
      return figure_text(reader, role.processes[rank], format_size(reader.totals(role.processes[rank]).peak_bytes));
    };
    const size_t count = role.processes.size();
    table.add_row({format_count(count), peak_of(0), std::to_string(reader.catalog().processes[role.processes[0]].pid),
                   count > 1 ? peak_of(count / 2) : "", role_name(calls, role), endings_text(reader, role)});
  }
  if (roles.size() > limit) table.add_row({"", "", "", "", more_rows(roles.size() - limit)});
  return table.text();
}

}  // namespace

std::string process_label(const trace::Process& process) {
  if (process.merged != 0) return counted(process.merged, "earlier process", "earlier processes");
  return fmt::format("{} ({})", printable(base_name(process.program)), process.pid);
}

std::string process_command(const trace::Process& process) {
  if (process.merged != 0) return process_label(process);
  if (process.arguments.empty()) return shell_quote(process.program);
  std::string line;
  for (const std::string& argument : process.arguments)
    line.append(line.empty() ? "" : " ").append(shell_quote(argument));
  return line;
}

std::string ending_phrase(const trace::Reader& reader, const trace::Process& process) {
  switch (process.ending) {
    case Ending::kRunning:
      return analysis::is_cut_short(reader, process) ? "running when the trace was cut" : "still running";
    case Ending::kExited:
      return fmt::format("exited with {}", process.status);
    case Ending::kSignalled: {
      if (process.killed_for_memory) return "killed for memory";
      const char* name = sigabbrev_np(process.status);
      return name ? fmt::format("killed by SIG{}", name) : fmt::format("killed by signal {}", process.status);
    }
    case Ending::kReplacedByExec:
      return "replaced by exec";
    case Ending::kDetached:
      return "left running";
    case Ending::kUnknown:
      return "ended";
  }
  return "";
}

std::string role_name(const analysis::Calls& calls, const Role& role) {
  return role.function == 0 ? role.program
                            : role.program + " in " + names::short_function(calls.function_name(role.function));
}

std::string processes_text(const trace::Reader& reader, const analysis::Calls& calls, const std::vector<Role>& roles,
                           size_t limit) {
  size_t count = 0;
  for (const Role& role : roles) count += role.processes.size();
  return count <= limit ? each_process_text(reader, calls, roles) : each_role_text(reader, calls, roles, limit);
}

void write_processes(JsonWriter& json, const trace::Reader& reader, const analysis::Calls& calls,
                     const std::vector<Role>& roles) {
  constexpr const char* kEndings[] = {"running", "exited", "signalled", "exec", "detached", "unknown"};
  const auto write_texts = [&](const char* key, const std::vector<std::string>& texts) {
    json.key(key).begin_array();
    for (const std::string& text : texts) json.value(text);
    json.end_array();
  };
  const auto& processes = reader.catalog().processes;
  json.begin_array();
  for (const auto& [id, role] : role_by_process(roles)) {
    const trace::Process& process = processes[id];
    json.begin_object().field("pid", process.pid).key("parent_pid");
    process.parent == trace::kNoProcess ? json.null() : json.value(processes[process.parent].pid);
    json.field("program", process.program).field("role", role_name(calls, *role));
    write_texts("arguments", process.arguments);
    json.field("ending", kEndings[static_cast<size_t>(process.ending)]).field("status", process.status);
    json.field("killed_for_memory", process.killed_for_memory);
    json.field("attached", process.attached).field("allocator", process.allocator);
    json.field("untraced_reason", process.untraced_reason).field("fault", process.fault);
    write_texts("notes", process.notes);
    if (has_process_totals(reader)) {
      const trace::Totals& totals = reader.totals(id);
      json.field("allocations", totals.allocations).field("bytes", totals.bytes).field("peak_bytes", totals.peak_bytes);
    }
    json.end_object();
  }
  json.end_array();
}

std::vector<std::string> blind_spots(const trace::Reader& reader, const analysis::Scope& scope) {
  struct Spot {
    std::string text;
    const trace::Process* first;
    size_t others = 0;
  };
  std::vector<Spot> spots;
  Numbering<std::string> known;
  const auto add = [&](const trace::Process& process, const std::string& text) {
    const auto [spot, is_new] = known.insert(text);
    is_new ? spots.push_back({text, &process}) : void(++spots[spot].others);
  };
  const auto& processes = reader.catalog().processes;
  const std::vector<trace::ProcessId> ids = processes_in(reader, scope);
  for (const trace::ProcessId id : ids) {
    if (!processes[id].untraced_reason.empty() && !trace::is_left_out(processes[id]))
      add(processes[id], "not traced: " + processes[id].untraced_reason);
  }
  for (const trace::ProcessId id : ids) {
    const trace::Process& process = processes[id];
    if (trace::is_left_out(process)) continue;
    if (!process.fault.empty() && !reader.incomplete_reason().ends_with(process.fault)) add(process, process.fault);
    if (process.attached) {
      add(process, process.is_walked ? "blocks from before the attach are only in snapshots, and have no stack"
                                     : "blocks from before the attach are unknown");
    }
    for (const std::string& note : process.notes) add(process, note);
  }

  std::vector<std::string> lines;
  if (!reader.incomplete_reason().empty())
    lines.push_back("the trace is incomplete: " + printable(reader.incomplete_reason()));
  if (reader.is_folded()) lines.push_back(folding_notice(reader));
  for (const Spot& spot : spots) {
    const std::string others = spot.others ? " and " + counted(spot.others, "other") : "";
    lines.push_back(fmt::format("{}{}: {}", process_label(*spot.first), others, printable(spot.text)));
  }
  return lines;
}

}  // namespace heapscope::output
