#pragma once

#include <string>
#include <string_view>

#include "output/writers/json_writer.h"
#include "trace/reader.h"

namespace heapscope::output {

// The keys complete and estimated, within an open object.
void write_trace_facts(JsonWriter& json, const trace::Reader& reader);

// For a trace whose oldest events are folded: what it can still tell.
std::string folding_notice(const trace::Reader& reader);

bool has_walked_blocks(const trace::Reader& reader);
std::string size_notice(const trace::Reader& reader);  // a line, if sizes are not the requested ones

// A line that labels the figures of a sampled trace; empty for an exact one.
std::string estimate_notice(const trace::Reader& reader);

// "heapscope leaks 'my trace'", ready to be typed.
std::string command_line(std::string_view command, const trace::Reader& reader, std::string_view options = {});

}  // namespace heapscope::output
