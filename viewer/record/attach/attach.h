#pragma once

#include <chrono>
#include <optional>

#include "record/launch/launch.h"
#include "record/recording/options.h"

namespace heapscope::record {

// Records a running process and the children that it starts, until they end, the time is up or a signal asks to stop.
// They then run on. Throws Error, and leaves no file, if the process cannot be attached to.
Outcome record_running(int pid, const Options& options, std::optional<std::chrono::nanoseconds> duration);

}  // namespace heapscope::record
