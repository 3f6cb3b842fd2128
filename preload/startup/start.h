#pragma once

#include "protocol/handshake.h"
#include "system/tracer_lock.h"

namespace heapscope::preload {

// Joins a recording that knows nothing of this process.
bool begin_recording(const protocol::Hello& hello, const TracerLock& lock);

void register_process_handlers();  // once, however often it is called

}  // namespace heapscope::preload
