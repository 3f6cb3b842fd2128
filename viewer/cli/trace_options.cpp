#include "cli/trace_options.h"

#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdint>

#include "names/names.h"
#include "output/trace_facts.h"
#include "support/descriptor.h"
#include "support/error.h"
#include "support/text.h"
#include "support/units.h"
#include "trace/file/format.h"

namespace heapscope::cli {
namespace {

// It is no error, since one list of wrappers may serve for many programs.
void warn_of_idle_wrappers(const trace::Reader& reader) {
  const trace::Catalog& catalog = reader.catalog();
  for (const std::string& pattern : catalog.wrappers) {
    const auto is_named = [&](const trace::Location& location) {
      return names::names_function(pattern, names::short_function(catalog.text(location.function)));
    };
    const auto has_it = [&](const trace::Frame& frame) { return std::ranges::any_of(frame.locations, is_named); };
    if (std::ranges::none_of(catalog.frames, has_it))
      spdlog::warn("no function in {} matches --wrapper '{}'", printable(reader.path()), printable(pattern));
  }
}

}  // namespace

Option trace_file_option() { return {.name = "FILE", .help = "A trace from 'heapscope record'", .required = true}; }

Option json_option() { return {.name = "--json", .help = "Print JSON, with all rows unless --top is given"}; }

Option top_option() { return {.name = "--top", .value = "N", .help = "Show the first N rows"}; }

Option pid_option() { return {.name = "--pid", .value = "PID", .help = "Only this process of the trace"}; }

Option process_option() {
  return {.name = "--process",
          .value = "GLOB",
          .help = "Only the programs with this name or path; may be repeated",
          .repeatable = true};
}

Option wrapper_option() {
  return {.name = "--wrapper",
          .value = "GLOB",
          .help = "Charge the callers of these allocation functions instead of them; may be repeated",
          .repeatable = true};
}

std::vector<Option> trace_options(std::vector<Option> own) {
  own.insert(own.begin(), trace_file_option());
  own.push_back(json_option());
  own.push_back(pid_option());
  own.push_back(process_option());
  own.push_back(wrapper_option());
  own.push_back(top_option());
  return own;
}

trace::Reader read_trace(const Arguments& arguments, std::string_view name) {
  trace::Reader reader(arguments.text(name));
  reader.choose_programs(arguments.all("--process"));
  reader.declare_wrappers(arguments.all("--wrapper"));
  warn_of_idle_wrappers(reader);
  return reader;
}

trace::Reader open_trace(const Arguments& arguments, std::string_view name) {
  trace::Reader reader = read_trace(arguments, name);
  const std::string& path = reader.path();
  if (reader.is_live()) {
    spdlog::info("{} is still being written; this covers its first {}", printable(path),
                 format_duration(reader.duration()));
  } else if (!reader.incomplete_reason().empty()) {
    spdlog::warn("{} is incomplete, so blocks may be missing or seem not freed: {}", printable(path),
                 printable(reader.incomplete_reason()));
  }
  return reader;
}

void tell_of_folded_events(const trace::Reader& reader) {
  if (reader.is_folded()) spdlog::info("{}", output::folding_notice(reader));
}

OutputFile open_output(const std::string& path, const std::vector<std::string>& inputs) {
  struct stat status {};
  const bool is_file = stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode);
  const Descriptor existing(is_file ? open(path.c_str(), O_RDONLY | O_CLOEXEC) : -1);
  char start[trace::kMagic.size()];
  if (existing && pread(existing.get(), start, sizeof start, 0) == sizeof start &&
      trace::kMagic == std::string_view(start, sizeof start)) {
    throw Error("{} is a trace; choose another name for the output", path);
  }
  return {path, inputs};
}

size_t row_limit(const Arguments& arguments, size_t text_rows) {
  return arguments.count("--top").value_or(arguments.has("--json") ? SIZE_MAX : text_rows);
}

std::optional<int> chosen_pid(const Arguments& arguments, const trace::Catalog& catalog) {
  const std::optional<uint64_t> pid = arguments.count("--pid");
  if (!pid) return std::nullopt;
  for (const trace::Process& process : catalog.processes) {
    if (*pid == static_cast<uint64_t>(process.pid)) return process.pid;
  }
  throw Error("the trace has no process {}; 'heapscope summary' lists its processes", *pid);
}

std::vector<bool> chosen_processes(const Arguments& arguments, const trace::Reader& reader) {
  std::vector<bool> chosen = reader.chosen_processes();
  const std::optional<int> pid = chosen_pid(arguments, reader.catalog());
  if (!pid) return chosen;
  for (trace::ProcessId id = 0; id < chosen.size(); ++id) {
    if (reader.catalog().processes[id].pid != *pid) chosen[id] = false;
  }
  if (std::find(chosen.begin(), chosen.end(), true) == chosen.end())
    throw Error("process {} does not match --process", *pid);
  return chosen;
}

}  // namespace heapscope::cli
