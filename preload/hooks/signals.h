#pragma once

#include <link.h>

namespace heapscope::preload {

// These hooks are not bound after an attach, which installs no handler that they would have to hide.
void find_next_signal_functions(const link_map* start);

// syscall(SYS_rt_sigaction, ...).
long exchange_signal_action(long signal, long action, long previous, long mask_size);

}  // namespace heapscope::preload
