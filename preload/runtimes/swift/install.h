#pragma once

#include "system/linker.h"

namespace heapscope::preload::swift {

// Hooks the Swift runtime if this image, which is relocated, holds one. It only stores pointers, in an order that
// lets other threads run meanwhile.
void install(const Image& image);

}  // namespace heapscope::preload::swift
