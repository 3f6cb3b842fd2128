#pragma once

#include <string>

#include "analysis/policy/memory_kill.h"
#include "output/writers/json_writer.h"

namespace heapscope::output {

// What was killed, what was alive in it, and what held that. It ends with an empty line.
std::string memory_kill_text(const trace::Reader& reader, const analysis::Calls& calls,
                             const analysis::MemoryKill& kill);

// Writes one JSON object.
void write_memory_kill(JsonWriter& json, const trace::Reader& reader, const analysis::Calls& calls,
                       const analysis::MemoryKill& kill);

}  // namespace heapscope::output
