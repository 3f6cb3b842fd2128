#pragma once

#include <cstdint>

#include "protocol/shared_memory.h"
#include "system/tracer_lock.h"

namespace heapscope::preload {

// What the allocator's hooks do beyond recording every block. The other modes cost the default one only a test of this
// value.
enum class Mode : uint8_t { kEveryBlock, kSampled, kWatchingPeak, kNotStarted };
extern Mode mode;

// Call it at the start of a recording, while no other thread is inside a hook.
void choose_mode(const protocol::Options& options, const TracerLock& lock);

}  // namespace heapscope::preload
