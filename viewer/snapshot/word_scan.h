#pragma once

#include <span>

#include "snapshot/heap.h"
#include "snapshot/roots.h"

namespace heapscope::snapshot {

// Every aligned word that points into a block or at its end, whatever its high 17 bits are, and that no reader
// explained, gives an edge of unknown strength. The edges of roots are added to the heap; those of blocks are returned.
ScannedEdges scan_words(Heap& heap, std::span<const RootRange> roots);

}  // namespace heapscope::snapshot
