#pragma once

#include "readers/common/reader.h"

namespace heapscope::readers::python {

// Adds the live blocks of pymalloc's arenas, which are then no roots. A pool that is damaged, or in the middle of a
// change, stays a root.
void add_arena_blocks(StoppedProcess& process);

}  // namespace heapscope::readers::python
