#pragma once

#include "snapshot/stopped_process.h"

#include "support/range_map.h"

namespace heapscope::record {

// The memory that a process mapped through the hooks.
using Regions = RangeMap<snapshot::Region>;

}  // namespace heapscope::record
