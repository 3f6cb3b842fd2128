#pragma once

#include <atomic>

#include "protocol/handshake.h"
#include "record/attach/allocator_pointers.h"

namespace heapscope::record {

// Makes a running process join a recording, whose recorder must be running on another thread. Call it on a thread that
// then ends, with SIGCHLD blocked. Throws Error with the cause; the process then runs on as before.
void inject_library(int pid, const protocol::Connection& connection, SearchDepth depth,
                    const std::atomic<bool>& is_cancelled);

}  // namespace heapscope::record
