#pragma once

#include "readers/dwarf/walk.h"

namespace heapscope::readers::native {

// Reads the variables of the threads' frames as values of their types, so that each gives the edges of a root that is
// named after its function. It opens no debug information for a frame that points at no block.
void read_frames(Walk& walk, FieldPaths& paths);

}  // namespace heapscope::readers::native
