#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "analysis/replay/scope.h"
#include "output/writers/json_writer.h"

namespace heapscope::output {

std::string process_label(const trace::Process& process);    // "python3 (412)"
std::string process_command(const trace::Process& process);  // as it would be typed
std::string ending_phrase(const trace::Process& process);    // "exited with status 1"

// The processes that allocated most, in the order of their start.
std::string processes_text(const trace::Reader& reader, const analysis::Scope& scope, size_t limit);
void write_processes(JsonWriter& json, const trace::Reader& reader, const analysis::Scope& scope);

// What the trace lacks, one printable line each: missing events first, then untraced processes, then notes.
// What several processes have in common is said once.
std::vector<std::string> blind_spots(const trace::Reader& reader, const analysis::Scope& scope);

}  // namespace heapscope::output
