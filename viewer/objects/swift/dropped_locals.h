#pragma once

#include "objects/heap.h"

namespace heapscope::objects::swift {

// Swift releases nothing before a call that never returns, and an optimised build keeps no pointer for it either. So
// where Swift code called exit, an object that nothing points at may be one of its locals, and is not taken for lost.
void keep_dropped_locals(Heap& heap, const ScannedEdges& scanned);

}  // namespace heapscope::objects::swift
