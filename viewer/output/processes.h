#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "analysis/events/process_roles.h"
#include "output/writers/json_writer.h"

namespace heapscope::output {

std::string process_label(const trace::Process& process);                               // "python3 (412)"
std::string process_command(const trace::Process& process);                             // as it would be typed
std::string ending_phrase(const trace::Reader& reader, const trace::Process& process);  // "exited with status 1"

// "postgres in PostgresMain"; not yet printable.
std::string role_name(const analysis::Calls& calls, const analysis::Role& role);

// Largest first: each process if there are no more than `limit`, else each role.
std::string processes_text(const trace::Reader& reader, const analysis::Calls& calls,
                           const std::vector<analysis::Role>& roles, size_t limit);

// In the order of their start.
void write_processes(JsonWriter& json, const trace::Reader& reader, const analysis::Calls& calls,
                     const std::vector<analysis::Role>& roles);

// What the trace lacks, one printable line each: missing events first, then untraced processes, then notes.
// What several processes have in common is said once.
std::vector<std::string> blind_spots(const trace::Reader& reader, const analysis::Scope& scope);

}  // namespace heapscope::output
