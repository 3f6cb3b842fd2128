#pragma once

#include <string>
#include <string_view>

#include "output/writers/json_writer.h"
#include "trace/reader.h"

namespace heapscope::output {

// The keys complete and estimated, within an open object.
void write_trace_facts(JsonWriter& json, const trace::Reader& reader);

// A line that labels the figures of a sampled trace; empty for an exact one.
std::string estimate_notice(const trace::Reader& reader);

// "heapscope leaks 'my trace'", ready to be typed.
std::string command_line(std::string_view command, const trace::Reader& reader, std::string_view options = {});

}  // namespace heapscope::output
