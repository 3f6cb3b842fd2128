#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "analysis/graph/census.h"
#include "output/writers/json_writer.h"
#include "trace/reader.h"

namespace heapscope::output {

std::string census_text(const trace::Reader& reader, const analysis::Calls& calls, size_t snapshot,
                        const std::vector<analysis::Population>& census, size_t limit);

// The keys of `objects --json`, within an open object.
void write_census(JsonWriter& json, const trace::Reader& reader, const analysis::Calls& calls, size_t snapshot,
                  const std::vector<analysis::Population>& census, size_t limit);

}  // namespace heapscope::output
