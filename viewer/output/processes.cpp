#include "output/processes.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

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

}  // namespace

std::string process_label(const trace::Process& process) {
  return fmt::format("{} ({})", printable(base_name(process.program)), process.pid);
}

std::string process_command(const trace::Process& process) {
  if (process.arguments.empty()) return shell_quote(process.program);
  std::string line;
  for (const std::string& argument : process.arguments)
    line.append(line.empty() ? "" : " ").append(shell_quote(argument));
  return line;
}

std::string ending_phrase(const trace::Process& process) {
  switch (process.ending) {
    case Ending::kRunning:
      return "still running";
    case Ending::kExited:
      return fmt::format("exited with {}", process.status);
    case Ending::kSignalled: {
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

std::string processes_text(const trace::Reader& reader, const analysis::Scope& scope, size_t limit) {
  std::vector<trace::ProcessId> ids = processes_in(reader, scope);
  const size_t left_out = ids.size() - std::min(ids.size(), limit);
  std::stable_sort(ids.begin(), ids.end(),
                   [&](auto a, auto b) { return reader.totals(a).bytes > reader.totals(b).bytes; });
  ids.resize(ids.size() - left_out);
  std::sort(ids.begin(), ids.end());

  Table table({{"PID"}, {"Peak"}, {"# Total"}, {"End", Table::kLeft}, {"Command", Table::kLeft}}, 2);
  for (const trace::ProcessId id : ids) {
    const trace::Process& process = reader.catalog().processes[id];
    const bool is_known = has_process_totals(reader) && process.untraced_reason.empty();
    table.add_row({std::to_string(process.pid), is_known ? format_size(reader.totals(id).peak_bytes) : "-",
                   is_known ? format_count(reader.totals(id).allocations) : "-", ending_phrase(process),
                   process_command(process)});
  }
  if (left_out) table.add_row({"", "", "", "", more_rows(left_out)});
  return table.text();
}

void write_processes(JsonWriter& json, const trace::Reader& reader, const analysis::Scope& scope) {
  constexpr const char* kEndings[] = {"running", "exited", "signalled", "exec", "detached", "unknown"};
  const auto write_texts = [&](const char* key, const std::vector<std::string>& texts) {
    json.key(key).begin_array();
    for (const std::string& text : texts) json.value(text);
    json.end_array();
  };
  const auto& processes = reader.catalog().processes;
  json.begin_array();
  for (const trace::ProcessId id : processes_in(reader, scope)) {
    const trace::Process& process = processes[id];
    json.begin_object().field("pid", process.pid).key("parent_pid");
    process.parent == trace::kNoProcess ? json.null() : json.value(processes[process.parent].pid);
    json.field("program", process.program);
    write_texts("arguments", process.arguments);
    json.field("ending", kEndings[static_cast<size_t>(process.ending)]).field("status", process.status);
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
  for (const Spot& spot : spots) {
    const std::string others = spot.others ? " and " + counted(spot.others, "other") : "";
    lines.push_back(fmt::format("{}{}: {}", process_label(*spot.first), others, printable(spot.text)));
  }
  return lines;
}

}  // namespace heapscope::output
