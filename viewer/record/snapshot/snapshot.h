#pragma once

#include <functional>
#include <string>

#include "record/recording/recording.h"
#include "record/core/traced_process.h"

namespace heapscope::record {

// Stops the process, saves its memory graph and lets it go on. `request` is that of the thread that waits for the
// snapshot, or null; `reply` is called when that thread may go on, unless this throws. Throws Error, with the remedy,
// if the process cannot be read.
void take_snapshot(
    Recording& recording, TracedProcess& process, std::string name, trace::SnapshotCause cause,
    const SnapshotRequest* request = nullptr, const std::function<void()>& reply = [] {});

}  // namespace heapscope::record
