#pragma once

#include "protocol/shared_memory.h"

// Where the recorder may not stop or read the process, the thread that asked for the exit snapshot does it.
namespace heapscope::preload {

void run_handover_task(protocol::HandoverTask task);
void release_stopped_threads();

}  // namespace heapscope::preload
