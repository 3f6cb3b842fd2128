#pragma once

#include <cstdint>

#include "platform/native/rule.h"
#include "system/linker.h"
#include "system/tracer_lock.h"

namespace heapscope::preload {

// The code with which Swift's runtime suspends and ends tasks; empty in a process without it. Its frames look like
// those of async functions, but it goes on after it has handed the task to another thread, which may free the contexts.
// Guarded by the TracerLock.
extern AddressRange async_scheduler;

// Learns the rule of a return address from one libunwind step. `table` is its module's .eh_frame_hdr, or null.
// It reads no stack, and uses none of the thread's own.
Rule learn_rule(uintptr_t return_address, const void* table, const TracerLock& lock);

const GeneralRule& general_rule_of(Rule unusual);

}  // namespace heapscope::preload
