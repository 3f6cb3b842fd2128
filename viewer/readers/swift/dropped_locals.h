#pragma once

#include "readers/common/reader.h"

namespace heapscope::readers::swift {

// Swift releases nothing before a call that never returns, and need keep no pointer for it either: even a debug build
// drops the subject of a `switch`. So where Swift code called exit, an object that nothing points at may be one of its
// locals, and is not taken for lost. Nothing in the process tells it from one that was retained once too often.
void keep_dropped_locals(Heap& heap, const ScannedEdges& scanned);

}  // namespace heapscope::readers::swift
