#pragma once

#include <cstddef>
#include <string>

#include "analysis/events/allocation_query.h"
#include "output/writers/json_writer.h"

namespace heapscope::output {

struct AllocationReport {
  const trace::Reader& reader;
  const analysis::Calls& calls;
  const analysis::AllocationQuery& query;
  const analysis::AllocationAnswer& answer;
};

std::string allocations_text(const AllocationReport& report, size_t stack_depth);
void write_allocations(JsonWriter& json, const AllocationReport& report);

}  // namespace heapscope::output
