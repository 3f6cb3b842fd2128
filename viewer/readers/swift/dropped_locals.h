#pragma once

#include "readers/common/reader.h"

namespace heapscope::readers::swift {

// Swift releases nothing before a call that never returns, and need keep no pointer for it either: even a debug build
// drops the subject of a `switch`. So where Swift code called exit, an object that nothing points at is not taken for
// lost if one of the exiting frames could have held it.
void keep_dropped_locals(Heap& heap, const ScannedEdges& scanned);

}  // namespace heapscope::readers::swift
