#pragma once

#include <span>
#include <string>

#include "analysis/graph/layout.h"
#include "output/result_writer.h"

namespace heapscope::output {

std::string layout_text(const trace::Reader& reader, const analysis::Layout& layout, size_t limit);
// The first layout gives the keys of the object. The other types of the same name follow under "namesakes".
void write_layouts(JsonWriter& json, const trace::Reader& reader, std::span<const analysis::Layout> layouts,
                   size_t limit);

// The keys that come from the type alone, within an open object. `limit` is for its fields.
void write_type_keys(ResultWriter& out, const trace::Type& type, size_t limit);

}  // namespace heapscope::output
