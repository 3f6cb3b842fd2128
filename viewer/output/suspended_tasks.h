#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "analysis/graph/census.h"
#include "output/writers/json_writer.h"

// The tasks of a snapshot that wait, most numerous first. They are small, so a list by size would hide them.
namespace heapscope::output {

std::string suspended_tasks_text(const trace::Catalog& catalog, const std::vector<analysis::Population>& census,
                                 size_t limit);
void write_suspended_tasks(JsonWriter& json, const trace::Catalog& catalog,
                           const std::vector<analysis::Population>& census, size_t limit);

}  // namespace heapscope::output
