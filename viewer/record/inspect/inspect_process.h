#pragma once

#include "record/inspect/running_process.h"
#include "record/launch/launch.h"

namespace heapscope::record {

// Inspects a running process from a fork of this one, which stays behind for as long as a write of the process that it
// has interrupted is blocked. Ctrl-C ends a schedule. Comes before any thread is started. Throws Error.
Outcome inspect_process(int pid, const Options& options, const Schedule& schedule);

}  // namespace heapscope::record
