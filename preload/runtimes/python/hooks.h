#pragma once

#include "system/linker.h"

namespace heapscope::preload::python {

// For a relocated image. If it is a CPython of a known layout, stacks have its frames from now on.
void hook(const Image& image);

}  // namespace heapscope::preload::python
