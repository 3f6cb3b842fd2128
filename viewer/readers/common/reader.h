#pragma once

#include "snapshot/heap.h"
#include "snapshot/reading.h"

namespace heapscope::readers {

// A reader is written in the terms of the graph that it fills in: the Heap, its blocks and its modules.
using namespace snapshot;

}  // namespace heapscope::readers
