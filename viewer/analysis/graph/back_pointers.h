#pragma once

#include <absl/container/flat_hash_set.h>

#include "analysis/graph/memory_graph.h"

namespace heapscope::analysis {

// Pointers that lead from a part back to the whole: they own nothing, and their target is older than their source and
// holds it, directly or in a container. They mislead only where a variable such as `current_page` makes them a short
// way to the whole, so only the surroundings of the roots are searched, in a bounded time.
absl::flat_hash_set<EdgeId> find_back_pointers(const MemoryGraph& graph);

}  // namespace heapscope::analysis
