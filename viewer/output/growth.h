#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "analysis/graph/owner_growth.h"
#include "analysis/stacks/calls.h"
#include "output/result_writer.h"

namespace heapscope::output {

struct GrowthReport {
  const trace::Reader& reader;
  std::vector<analysis::Generation> generations;
  std::vector<analysis::GenerationOwners> owners;  // for each generation
  size_t limit;                                    // for each list
};

std::string growth_text(const GrowthReport& report);
void write_growth(JsonWriter& json, const GrowthReport& report);

// For each of the generation's stacks, a call that distinguishes it from others of the same site.
std::vector<std::string> distinguishing_calls_of(const analysis::Calls& calls, const analysis::Generation& generation);

// Parts of the growth report, within an open object.
void write_owner_keys(ResultWriter& out, const analysis::OwnerGrowth& owner);
void write_generation_keys(ResultWriter& out, const GrowthReport& report, size_t index);

}  // namespace heapscope::output
