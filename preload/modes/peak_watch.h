#pragma once

#include <cstdint>

// For --snapshot peak. The recorder learns of a peak when it is over, so the process itself counts its live bytes and
// asks for a snapshot as they begin to fall. The recorder keeps the latest.
namespace heapscope::preload {

void count_live_bytes(int64_t change);

// Call it outside any Hook, before these bytes of `block` are released. It may take a snapshot, in which the block is
// reachable.
void watch_for_peak(const void* block, int64_t released);

// Call it before the exit snapshot, in case the heap never fell.
void watch_for_peak_at_exit();

void forget_peak();

}  // namespace heapscope::preload
