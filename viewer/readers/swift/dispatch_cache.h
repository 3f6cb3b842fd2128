#pragma once

#include "readers/common/reader.h"

namespace heapscope::readers::swift {

// Each thread keeps the continuations of the Dispatch jobs that it has run, to use them again. They still point at
// those jobs and own nothing, so their contents are explained.
void explain_cached_continuations(Heap& heap);

}  // namespace heapscope::readers::swift
