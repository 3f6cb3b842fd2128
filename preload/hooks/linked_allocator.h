#pragma once

namespace heapscope::preload {

// Patches the functions of the allocators in the executable, as the recorder has planned, or tells it why not. Only the
// first call does anything.
void hook_linked_allocator();

}  // namespace heapscope::preload
