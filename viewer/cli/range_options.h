#pragma once

#include <vector>

#include "analysis/events/allocation_query.h"
#include "cli/command.h"

namespace heapscope::cli {

// `own`, then --by, --at, --from and --to.
std::vector<Option> with_range_options(std::vector<Option> own);

// What those options and --pid ask for.
analysis::AllocationQuery allocation_query(const Arguments& arguments, const trace::Reader& reader);

}  // namespace heapscope::cli
