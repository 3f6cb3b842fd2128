#pragma once

#include <sys/single_threaded.h>

namespace heapscope::preload {

// True until the process starts its second thread.
[[gnu::always_inline]] inline bool is_single_threaded() { return __libc_single_threaded != 0; }

}  // namespace heapscope::preload
