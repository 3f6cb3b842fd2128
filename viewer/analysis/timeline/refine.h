#pragma once

#include <vector>

#include "analysis/timeline/activity.h"
#include "analysis/timeline/event_index.h"

namespace heapscope::analysis {

// The same activity, with a moment at each of the times that lie within it. Only the blocks that were born or stopped
// being live in a slice that is split are counted again.
Activity with_moments_at(const trace::Catalog& catalog, const EventIndex& index, const Activity& coarse,
                         const std::vector<trace::Time>& times);

}  // namespace heapscope::analysis
