#pragma once

#include "readers/dwarf/walk.h"

namespace heapscope::readers::native {

// Reads the blocks that no typed pointer has led to, and whose type shows in another word than their first: the frames
// of coroutines, and the arrays of make_shared.
void adopt_unowned_blocks(Walk& walk);

}  // namespace heapscope::readers::native
