#pragma once

#include "snapshot/heap.h"

namespace heapscope::objects::swift {

// Adds the types, counts and edges of a process's Swift objects and global variables.
void add_objects(Heap& heap);

}  // namespace heapscope::objects::swift
