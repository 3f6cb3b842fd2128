#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "cli/command.h"
#include "support/output_file.h"
#include "trace/reader.h"

namespace heapscope::cli {

// FILE, then `own`, then --json, --pid, --process, --wrapper and --top.
std::vector<Option> trace_options(std::vector<Option> own = {});

Option trace_file_option();
Option json_option();
Option pid_option();
Option process_option();
Option wrapper_option();
Option top_option();

// The trace that this argument names, with the processes that --process chooses and the wrappers of --wrapper.
trace::Reader read_trace(const Arguments& arguments, std::string_view name = "FILE");

// Likewise, and warns if events are missing.
trace::Reader open_trace(const Arguments& arguments, std::string_view name = "FILE");

// For a command that answers from events.
void tell_of_folded_events(const trace::Reader& reader);

// Refuses to replace an input, or any other trace.
OutputFile open_output(const std::string& path, const std::vector<std::string>& inputs);

// What --top says; without it `text_rows` for text, and no limit for JSON.
size_t row_limit(const Arguments& arguments, size_t text_rows = 10);

// What --pid says. Throws Error for a pid that is not in the trace.
std::optional<int> chosen_pid(const Arguments& arguments, const trace::Catalog& catalog);

// For each ProcessId, whether --pid and --process choose it: all without them.
std::vector<bool> chosen_processes(const Arguments& arguments, const trace::Reader& reader);

}  // namespace heapscope::cli
