#pragma once

#include <string>

#include "analysis/graph/layout.h"
#include "output/writers/json_writer.h"

namespace heapscope::output {

std::string layout_text(const trace::Reader& reader, const analysis::Layout& layout, size_t limit);
void write_layout(JsonWriter& json, const trace::Reader& reader, const analysis::Layout& layout, size_t limit);

}  // namespace heapscope::output
