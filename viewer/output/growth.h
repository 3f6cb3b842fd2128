#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "analysis/stacks/calls.h"
#include "analysis/graph/owner_growth.h"
#include "output/stacks.h"

namespace heapscope::output {

struct GrowthReport {
  const trace::Reader& reader;
  std::vector<analysis::Generation> generations;
  std::vector<analysis::GenerationOwners> owners;  // for each generation
  size_t limit;                                    // for each list
};

std::string growth_text(const GrowthReport& report);
void write_growth(JsonWriter& json, const GrowthReport& report);

}  // namespace heapscope::output
