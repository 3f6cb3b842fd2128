#pragma once

#include "system/linker.h"

namespace heapscope::preload {

// Hooks the entry points that jemalloc, tcmalloc and mimalloc have besides the standard ones. They are not exported,
// since programs test for those symbols to learn which allocator they have.
void hook_own_entry_points(const Image& allocator);

}  // namespace heapscope::preload
