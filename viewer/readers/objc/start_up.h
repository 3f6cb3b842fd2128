#pragma once

#include "readers/objc/classes.h"

namespace heapscope::readers::objc {

// Marks the blocks that the runtime and its libraries allocate to set themselves up: the runtime's tables, and what
// +load and +initialize of a library's class leave behind. The program has no way to free them.
void set_start_up_blocks_apart(Heap& heap, Classes& classes, const LoadedModule& runtime);

}  // namespace heapscope::readers::objc
