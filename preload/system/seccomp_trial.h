#pragma once

#include "system/tracer_lock.h"

namespace heapscope::preload {

// A filter that was installed out of the library's sight, as by systemd, cannot be read. So a throw-away child tries
// the library's system calls under it. If the child dies, the library makes none from then on.
void try_unknown_seccomp_filters(const TracerLock& lock);

}  // namespace heapscope::preload
