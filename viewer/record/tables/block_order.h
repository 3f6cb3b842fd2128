#pragma once

#include <functional>
#include <span>

#include "record/tables/block_table.h"

namespace heapscope::record {

// Hands out all blocks by ascending address, some at a time. The calls come from several threads, one after the other.
void visit_by_address(std::span<const TrackedBlock> all,
                      const std::function<void(std::span<const TrackedBlock>)>& visit);

}  // namespace heapscope::record
