#pragma once

#include <cstddef>

#include "protocol/shared_memory.h"
#include "system/tracer_lock.h"

// The library's memory, kept apart from the program's heap and listed so that no snapshot takes it for a root.
namespace heapscope::preload {

// Zeroed pages, or null.
void* map_own(size_t size, const TracerLock& lock);
void unmap_own(void* address, const TracerLock& lock);

const protocol::OwnRegions& own_regions();

}  // namespace heapscope::preload
