#pragma once

#include <span>
#include <string>

#include "analysis/graph/links.h"
#include "output/result_writer.h"
#include "trace/reader.h"

namespace heapscope::output {

// A key with {from, field, to, strength}, and one with a list of those.
void write_link(ResultWriter& out, std::string_view key, const analysis::Link& link);
void write_links(ResultWriter& out, std::string_view key, std::span<const analysis::Link> links);

// All text from here is printable.
std::string type_text(std::string_view name);
std::string address_text(uint64_t address);
std::string field_text(const trace::Catalog& catalog, const analysis::Link& link);  // "Screen.button"

// The same, but it names both ends of a link whose field has no name.
std::string reference_text(const trace::Catalog& catalog, const analysis::Link& link);

// "Screen.button -> Button.on_click -> Screen", as whole lines that start with `indent` spaces.
std::string path_text(const trace::Catalog& catalog, std::span<const analysis::Link> links, size_t indent);

// "at exit", "in snapshot 'warm'", with the process if the trace has several.
std::string snapshot_text(const trace::Reader& reader, size_t snapshot);

}  // namespace heapscope::output
