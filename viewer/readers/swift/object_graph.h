#pragma once

#include "readers/common/reader.h"

namespace heapscope::readers::swift {

// Adds the types, counts and edges of a process's Swift objects and global variables.
void add_objects(Heap& heap);

}  // namespace heapscope::readers::swift
