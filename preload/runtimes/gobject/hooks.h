#pragma once

#include "system/linker.h"

namespace heapscope::preload::gobject {

// Call it for each image that the loader has just listed.
void hook(const Image& image);

}  // namespace heapscope::preload::gobject
